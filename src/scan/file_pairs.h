// Telling, without decoding, that two file versions hold the same rows in the same places.
#pragma once

#include <utility>
#include <vector>
#include "scan/file_reader.h"

namespace intarsia {

// Whether the column certainly has the same values in a row group of both.
bool HasSameColumn(const FileReader& a, const FileReader& b, size_t group, const Field& column);

// Pairs of indices of versions that have the same data file, or whose key columns are the same
// bytes, as a splice leaves them.
std::vector<std::pair<size_t, size_t>> PairFiles(const FileVersions& olds, const FileVersions& news,
                                                 const Fields& key, DeleteLoader& deletes);

}  // namespace intarsia
