#include "storage/paths.h"

#include <filesystem>

#include "base/text.h"
#include "intarsia/errors.h"

namespace intarsia {
namespace {

// The length of "s3://", or 0.
size_t SchemeLength(std::string_view path) {
  const size_t slash = path.find('/');
  const bool found = slash != std::string_view::npos && slash > 1 && path[slash - 1] == ':' &&
                     path.substr(slash).starts_with("//");
  return found ? slash + 2 : 0;
}

}  // namespace

bool HasScheme(std::string_view normalized_path) { return SchemeLength(normalized_path) > 0; }

bool IsWebAddress(std::string_view path) {
  return path.starts_with("https://") || path.starts_with("http://");
}

void RefuseWebAddress(const std::string& path, std::string_view action) {
  if (!IsWebAddress(path)) return;
  throw UnsupportedError(Cat(path, " cannot be ", action, ": over HTTP, files are only read. ",
                             "Use the store's own address, such as s3://."),
                         path);
}

std::string NormalizePath(std::string_view path) {
  if (path.starts_with("file://localhost/")) path.remove_prefix(16);
  if (path.starts_with("file:")) path.remove_prefix(5);
  const size_t scheme = SchemeLength(path);
  std::string out(path.starts_with('/') ? "/" : path.substr(0, scheme));
  out.reserve(path.size());
  for (size_t begin = scheme; begin < path.size();) {
    const size_t end = std::min(path.size(), path.find('/', begin));
    const std::string_view segment = path.substr(begin, end - begin);
    if (!segment.empty() && segment != ".") {
      if (!out.empty() && out.back() != '/') out += '/';
      out += segment;
    }
    begin = end + 1;
  }
  return out.empty() ? "." : out;
}

std::string AbsolutePath(std::string_view path) {
  namespace fs = std::filesystem;
  if (path.empty() || path.find('\0') != std::string_view::npos) {
    throw InputError("A location cannot be empty or hold a NUL character.");
  }
  std::string normalized = NormalizePath(path);
  if (HasScheme(normalized)) return normalized;
  // Only the file system knows where ".." leads after a link.
  fs::path absolute;
  for (const fs::path& segment : fs::absolute(normalized)) {
    std::error_code ignored;
    if (segment == ".." && fs::is_symlink(absolute, ignored)) {
      absolute = fs::weakly_canonical(absolute, ignored);
    }
    if (segment != ".") absolute = segment == ".." ? absolute.parent_path() : absolute / segment;
  }
  return NormalizePath(absolute.string());
}

std::string ParentOf(std::string_view path) {
  const size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return std::string(path.substr(0, std::max<size_t>(slash, 1)));
}

std::string BaseName(std::string_view path) {
  return std::string(path.substr(path.rfind('/') + 1));
}

bool IsInside(std::string_view path, std::string_view folder) {
  if (path.size() <= folder.size() || !path.starts_with(folder)) return false;
  const std::string rest = Cat(path.substr(folder.size()), "/");
  return rest[0] == '/' && rest.find("/../") == std::string::npos;
}

bool IsRecordedInside(std::string_view path, std::string_view folder) {
  const std::string file = AbsolutePath(path);
  const std::string root = AbsolutePath(folder);
  return IsInside(file.substr(SchemeLength(file)), root.substr(SchemeLength(root)));
}

}  // namespace intarsia
