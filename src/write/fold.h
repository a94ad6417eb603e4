// Merging pending patches into data files.
#pragma once

#include "commit/changes.h"
#include "intarsia/executor.h"
#include "intarsia/reports.h"
#include "scan/delete_loader.h"
#include "write/file_writer.h"

namespace intarsia {

FileChanges FoldFile(const FileVersion& version, DeleteLoader& deletes,
                     const WriteSettings& settings, StagedFiles& staged);

FoldReport Fold(TableHandle& table, Executor* executor = nullptr);

}  // namespace intarsia
