// Locations as text: plain paths, and URIs.
#pragma once

#include <string>
#include <string_view>

namespace intarsia {

// Drops "file:", "." segments, doubled slashes and a trailing slash. Paths are compared this way.
std::string NormalizePath(std::string_view path);

// NormalizePath, and a local path made absolute. Throws InputError for an empty one.
std::string AbsolutePath(std::string_view path);

bool HasScheme(std::string_view normalized_path);
// http:// or https://, where files can only be read by name.
bool IsWebAddress(std::string_view path);
// Throws UnsupportedError for one. `action` is "written" or "listed".
void RefuseWebAddress(const std::string& path, std::string_view action);
std::string ParentOf(std::string_view path);
std::string BaseName(std::string_view path);
// Whether `path` lies below `folder`, with no ".." that could lead out again.
bool IsInside(std::string_view path, std::string_view folder);
// The same for paths that engines have recorded, which may say s3a: for s3:.
bool IsRecordedInside(std::string_view path, std::string_view folder);

}  // namespace intarsia
