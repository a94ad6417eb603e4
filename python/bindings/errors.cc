// The library's exceptions as the classes of intarsia.errors.
#include "intarsia/errors.h"

#include "bindings.h"

namespace intarsia::python {
namespace {

template <typename E>
const E* As(const Error& error) {
  return dynamic_cast<const E*>(&error);
}

// Returns the name of the Python class, and adds the attributes that only that class has.
const char* Classify(const Error& error, nb::dict& attributes) {
  if (const auto* conflict = As<ConflictError>(error)) {
    attributes["expected"] = conflict->expected();
    attributes["found"] = conflict->found();
    return "ConflictError";
  }
  if (const auto* unknown = As<CommitUnknownError>(error)) {
    attributes["version"] = unknown->version();
    return "CommitUnknownError";
  }
  if (const auto* mismatch = As<KeyMatchError>(error)) {
    attributes["reason"] = mismatch->reason();
    attributes["example_key"] = mismatch->example_key();
    return "KeyMatchError";
  }
  if (const auto* duplicate = As<DuplicateKeyError>(error)) {
    attributes["conflict_count"] = duplicate->conflict_count();
    attributes["example_key"] = duplicate->example_key();
    return "DuplicateKeyError";
  }
  if (As<SchemaMismatchError>(error)) return "SchemaMismatchError";
  if (As<UnsupportedError>(error)) return "UnsupportedError";
  if (As<TableNotFoundError>(error)) return "TableNotFoundError";
  if (As<TableExistsError>(error)) return "TableExistsError";
  if (As<CorruptTableError>(error)) return "CorruptTableError";
  if (As<StorageError>(error)) return "StorageError";
  if (As<QueryError>(error)) return "QueryError";
  if (As<InputError>(error)) return "InputError";
  return "IntarsiaError";
}

// The library adds to the error of a user's function, whose own exception stays the cause.
nb::object CauseOf(const std::exception& error) {
  try {
    std::rethrow_if_nested(error);
  } catch (const nb::python_error& inner) {
    return inner.value().attr("__cause__");
  } catch (const std::exception& inner) {
    return CauseOf(inner);
  }
  return nb::none();
}

}  // namespace

nb::object ExceptionOf(const Error& error) {
  nb::dict attributes;
  if (!error.path().empty()) attributes["path"] = LenientText(error.path());
  if (!error.table_root().empty()) attributes["table_root"] = LenientText(error.table_root());
  if (error.rows()) attributes["rows"] = RowsOf(*error.rows());
  const char* name = Classify(error, attributes);
  const nb::object make = nb::module_::import_("intarsia.errors").attr("_from_engine");
  nb::object exception = make(name, MessageOf(error.message()), attributes);
  if (const nb::object cause = CauseOf(error); !cause.is_none())
    exception.attr("__cause__") = cause;
  return exception;
}

nb::object MessageOf(const Message& message) {
  const nb::module_ classes = nb::module_::import_("intarsia._remedies");
  const std::string_view text = message;
  nb::list parts;
  size_t end = 0;
  for (const auto& [begin, remedy] : message.remedies) {
    parts.append(LenientText(text.substr(end, begin - end)));
    parts.append(classes.attr("Remedy")(remedy.operation, remedy.option, remedy.value));
    end = begin + remedy.Spelling().size();
  }
  parts.append(LenientText(text.substr(end)));
  return classes.attr("Message")(*parts);
}

void TranslateErrors() {
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Interruption& interruption) {
      std::rethrow_exception(interruption.error);
    } catch (const Error& error) {
      try {
        const nb::object exception = ExceptionOf(error);
        PyErr_SetObject(exception.type().ptr(), exception.ptr());
      } catch (nb::python_error& interruption) {
        interruption.restore();
      }
    }
  });
}

}  // namespace intarsia::python
