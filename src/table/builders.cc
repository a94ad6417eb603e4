#include "intarsia/builders.h"

#include <arrow/type.h>

#include "base/entry.h"
#include "edit/batch.h"
#include "iceberg/arrow_types.h"
#include "rows/append.h"
#include "table/builder_impls.h"
#include "table/sources.h"

namespace intarsia {
namespace {

template <typename Step>
auto WhileOpen(AppendTransaction::Impl& impl, Step&& step) {
  return OnTable(impl.handle->state()->root(), [&] {
    if (!impl.open)
      throw InputError(
          "commit() was already called on this append. Start another with new_append().");
    return step(*impl.open);
  });
}

SchemaUpdate& Then(SchemaUpdate& update, SchemaUpdate::Impl& impl, SchemaStep step) {
  impl.steps.push_back(std::move(step));
  return update;
}

}  // namespace

void AppendTransaction::Add(const Source& source) {
  WhileOpen(*impl_, [&](Impl::Open& open) { open.rows.Write(UnreadSource(source)); });
}

void AppendTransaction::AddDataFile(const std::string& path) {
  WhileOpen(*impl_, [&](Impl::Open& open) { open.rows.AddExistingFile(path); });
}

std::optional<int> AppendTransaction::retries() const { return impl_->retries; }

void AppendTransaction::set_retries(std::optional<int> retries) {
  if (retries && *retries < 0) throw InputError("retries cannot be negative.");
  impl_->retries = retries;
}

int64_t AppendTransaction::Commit() {
  return WhileOpen(*impl_, [&](Impl::Open&) {
    const auto open = std::move(impl_->open);
    return CommitAppend(open->transaction, open->rows, Batch(), impl_->retries).row_count;
  });
}

SchemaUpdate& SchemaUpdate::AddColumn(FieldPath path, std::shared_ptr<arrow::DataType> type,
                                      std::string doc) {
  return Then(
      *this, *impl_,
      [path = std::move(path), type = std::move(type), doc = std::move(doc)](SchemaEditor& editor) {
        if (path.empty() || !type) throw InputError("A new column needs a name and a type.");
        editor.Add({path.begin(), path.end() - 1}, {arrow::field(path.back(), type)}, doc);
      });
}

SchemaUpdate& SchemaUpdate::RenameColumn(FieldPath path, std::string new_name) {
  return Then(*this, *impl_, [path = std::move(path), name = std::move(new_name)](auto& editor) {
    editor.Rename(path, name);
  });
}

SchemaUpdate& SchemaUpdate::DropColumn(FieldPath path) {
  return Then(*this, *impl_, [path = std::move(path)](auto& editor) { editor.Drop(path); });
}

SchemaUpdate& SchemaUpdate::WidenColumn(FieldPath path, std::shared_ptr<arrow::DataType> type) {
  return Then(*this, *impl_, [path = std::move(path), type = std::move(type)](auto& editor) {
    editor.Widen(path, type);
  });
}

SchemaUpdate& SchemaUpdate::MakeOptional(FieldPath path) {
  return Then(*this, *impl_, [path = std::move(path)](auto& editor) { editor.MakeOptional(path); });
}

SchemaUpdate& SchemaUpdate::DescribeColumn(FieldPath path, std::string text) {
  return Then(*this, *impl_, [path = std::move(path), text = std::move(text)](auto& editor) {
    editor.Describe(path, text);
  });
}

SchemaUpdate& SchemaUpdate::MoveFirst(FieldPath path) {
  return Then(*this, *impl_,
              [path = std::move(path)](auto& editor) { editor.Move(path, std::nullopt, false); });
}

SchemaUpdate& SchemaUpdate::MoveBefore(FieldPath path, std::string sibling) {
  return Then(*this, *impl_, [path = std::move(path), name = std::move(sibling)](auto& editor) {
    editor.Move(path, name, false);
  });
}

SchemaUpdate& SchemaUpdate::MoveAfter(FieldPath path, std::string sibling) {
  return Then(*this, *impl_, [path = std::move(path), name = std::move(sibling)](auto& editor) {
    editor.Move(path, name, true);
  });
}

std::shared_ptr<arrow::Schema> SchemaUpdate::Commit() {
  return OnTable(impl_->planned_on->root(), [&] {
    impl_->planned_on = AlterSchema(*impl_->handle, *impl_->planned_on, impl_->steps);
    impl_->steps.clear();
    return UserSchema(SupportedFields(impl_->planned_on->schema().fields()));
  });
}

}  // namespace intarsia
