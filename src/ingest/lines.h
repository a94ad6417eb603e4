// Lines of text as a writer's rows. The Python binding calls it for `intarsia ingest`, so it needs
// only public headers.
#pragma once

#include "intarsia/read_file.h"
#include "intarsia/table.h"

namespace intarsia {

// Reads them as ReadLines does. A column that `options.schema` lacks is typed as in a Row: whole
// numbers become doubles unless they are part of the key, and nulls have no type yet.
//
// `table` may be null. While it has no schema, lines whose index, sequence or time of ingestion
// could not be its are refused, so that one bad line does not decide the types of the others.
// Throws InputError.
std::shared_ptr<arrow::Table> ReadLinesForWriter(const TextLines& lines,
                                                 const ReadFileOptions& options,
                                                 const Table* table);

}  // namespace intarsia
