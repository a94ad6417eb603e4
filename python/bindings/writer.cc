// The writer, and dicts as its rows.
#include <pthread.h>
#include <chrono>
#include <mutex>
#include "bindings.h"
#include "callbacks.h"
#include "ingest/lines.h"

// It needs Python.h first.
#include <datetime.h>

namespace intarsia::python {
namespace {

using ScalarPtr = std::shared_ptr<arrow::Scalar>;

// The dicts of flushed rows. The thread that flushes has no GIL, so the next write lets go of them.
class SpentDicts {
 public:
  static SpentDicts& Get() {
    static SpentDicts* spent = [] {
      // A forked child may find the lock held.
      pthread_atfork(nullptr, nullptr, [] { spent = new SpentDicts; });
      return new SpentDicts;
    }();
    return *spent;
  }

  void Add(PyObject* dict) {
    const std::scoped_lock lock(mutex_);
    dicts_.push_back(dict);
  }

  void Release() {
    std::unique_lock lock(mutex_);
    const std::vector<PyObject*> dicts = std::exchange(dicts_, {});
    lock.unlock();
    for (PyObject* dict : dicts) Py_DECREF(dict);
  }

 private:
  std::mutex mutex_;
  std::vector<PyObject*> dicts_;
};

int32_t DaysOf(PyObject* date) {
  const std::chrono::sys_days day = std::chrono::year(PyDateTime_GET_YEAR(date)) /
                                    PyDateTime_GET_MONTH(date) / PyDateTime_GET_DAY(date);
  return static_cast<int32_t>(day.time_since_epoch().count());
}

ScalarPtr TimestampOf(nb::handle value) {
  static const auto* const kTypes = new std::array{arrow::timestamp(arrow::TimeUnit::MICRO),
                                                   arrow::timestamp(arrow::TimeUnit::MICRO, "UTC")};
  PyObject* time = value.ptr();
  int64_t seconds = (((((int64_t{DaysOf(time)} * 24) + PyDateTime_DATE_GET_HOUR(time)) * 60) +
                      PyDateTime_DATE_GET_MINUTE(time)) *
                     60) +
                    PyDateTime_DATE_GET_SECOND(time);
  int64_t micros = PyDateTime_DATE_GET_MICROSECOND(time);
  const bool is_utc = PyDateTime_DATE_GET_TZINFO(time) == PyDateTime_TimeZone_UTC;
  const nb::object offset = is_utc ? nb::none() : value.attr("utcoffset")();
  if (!offset.is_none()) {
    seconds -= (int64_t{PyDateTime_DELTA_GET_DAYS(offset.ptr())} * 86'400) +
               PyDateTime_DELTA_GET_SECONDS(offset.ptr());
    micros -= PyDateTime_DELTA_GET_MICROSECONDS(offset.ptr());
  }
  return std::make_shared<arrow::TimestampScalar>((seconds * 1'000'000) + micros,
                                                  kTypes->at(is_utc || !offset.is_none() ? 1 : 0));
}

// Null for all but the usual types, which pyarrow would take ten times as long over.
ScalarPtr PlainScalarOf(nb::handle value) {
  PyObject* object = value.ptr();
  if (object == Py_None) return std::make_shared<arrow::NullScalar>();
  if (PyFloat_Check(object))
    return std::make_shared<arrow::DoubleScalar>(PyFloat_AS_DOUBLE(object));
  if (PyBool_Check(object)) return std::make_shared<arrow::BooleanScalar>(object == Py_True);
  if (int64_t number = 0; PyLong_Check(object) && nb::try_cast(value, number))
    return std::make_shared<arrow::Int64Scalar>(number);
  if (std::string text; PyUnicode_Check(object) && nb::try_cast(value, text))
    return std::make_shared<arrow::LargeStringScalar>(std::move(text));
  if (PyDateTime_CheckExact(object)) return TimestampOf(value);
  return PyDate_CheckExact(object) ? std::make_shared<arrow::Date32Scalar>(DaysOf(object))
                                   : nullptr;
}

std::shared_ptr<PyObject> OriginOf(nb::object row) {
  return {row.release().ptr(), [](PyObject* spent) { SpentDicts::Get().Add(spent); }};
}

// `convert(name, value)` gives an Arrow scalar for any other value, or None.
Row RowOf(nb::handle given, nb::handle convert) {
  // With no fields, only this row is refused.
  if (!nb::isinstance<nb::dict>(given)) return {.origin = OriginOf(nb::borrow(given))};
  // A collector may fill one dict again and again.
  auto copy = nb::steal<nb::dict>(PyDict_Copy(given.ptr()));
  if (!copy.is_valid()) throw nb::python_error();
  Row row;
  row.fields.reserve(copy.size());
  for (const auto [key, value] : copy) {
    auto& [name, scalar] = row.fields.emplace_back();
    // csv.DictReader puts surplus cells under None. With no scalar, only this row is refused.
    if (!nb::try_cast(key, name)) {
      name = nb::repr(key).c_str();
      continue;
    }
    scalar = PlainScalarOf(value);
    if (!scalar) nb::try_cast(Invoke(convert, nb::make_tuple(key, value)), scalar);
  }
  row.origin = OriginOf(std::move(copy));
  return row;
}

void WriteDicts(const HeldWriter& held, const nb::list& dicts, const nb::callable& convert) {
  SpentDicts::Get().Release();
  std::vector<Row> rows;
  for (const nb::handle given : dicts) rows.push_back(RowOf(given, convert));
  // Giving up the GIL for each row would let a busy thread keep it for milliseconds.
  if (rows.size() == 1 && held.writer->TryWrite(rows[0])) return;
  const ReleaseGil released;
  held.writer->Write(std::move(rows));
}

// A stream through Python would cost a small batch more than its rows do.
void WriteBatch(const HeldWriter& held, nb::handle given) {
  std::shared_ptr<arrow::RecordBatch> batch;
  FromPyarrow(given, batch);  // A caster could not say why it refuses.
  const ReleaseGil released;
  held.writer->Write(arrow::RecordBatchReader::Make({batch}).ValueOrDie());
}

std::shared_ptr<arrow::Table> ReadAllLines(const std::string& name, const nb::bytes& text,
                                           int64_t first_line, bool is_json,
                                           const ReadFileOptions& options, const Table* table) {
  const TextLines lines{name, {text.c_str(), text.size()}, first_line, is_json};
  const ReleaseGil released;
  return ReadLinesForWriter(lines, options, table);
}

template <auto Method>
auto Settling(const HeldWriter& held) {
  struct Release {
    ~Release() { SpentDicts::Get().Release(); }
  } afterwards;
  const ReleaseGil released;
  return (*held.writer.*Method)();
}

}  // namespace

nb::object RowsOf(const GivenRows& given) {
  nb::list dicts;
  for (const Row& row : given.rows)
    dicts.append(nb::handle(static_cast<const PyObject*>(row.origin.get())));
  return nb::module_::import_("intarsia._values").attr("given_rows")(dicts, given.batches);
}

OnRefusal OnRefusalOf(nb::handle function) {
  return [peer = std::make_shared<PythonPeer>(nb::borrow(function))](const GivenRows& given,
                                                                     const Error& error) {
    const AcquireGil gil;
    if (!gil) throw InputError("an exiting interpreter.");
    try {
      const nb::object rows = RowsOf(given);
      const nb::object exception = ExceptionOf(error);
      exception.attr("rows") = rows;
      Invoke(peer->object(), nb::make_tuple(rows, exception));
    } catch (const nb::python_error& failure) {
      if (!failure.matches(PyExc_Exception)) throw Interruption{std::current_exception()};
      throw InputError(std::string(nb::repr(failure.value()).c_str()) + ".");
    }
  };
}

HeldWriter NewWriter(Table& table, const WriterOptions& options) {
  const auto end = [](const Writer* writer) {
    std::optional<ReleaseGil> released;
    if (Py_IsInitialized() != 0 && PyGILState_Check() != 0) released.emplace();
    delete writer;
  };
  return {std::shared_ptr<Writer>(new Writer(table.NewWriter(options)), end)};
}

void BindWriter(nb::module_& module) {
  PyDateTime_IMPORT;
  if (PyDateTimeAPI == nullptr) throw nb::python_error();
  module.def("read_lines", &ReadAllLines, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
             nb::arg().none());
  nb::class_<HeldWriter>(module, "Writer")
      .def("write_dicts", &WriteDicts)
      .def(
          "write", [](const HeldWriter& held, const Source& source) { held.writer->Write(source); },
          WithoutGil())
      .def("write_batch", &WriteBatch)
      .def("flush", &Settling<&Writer::Flush>)
      .def("close", &Settling<&Writer::Close>)
      .def("stats", [](const HeldWriter& held) { return held.writer->stats(); }, WithoutGil());
}

}  // namespace intarsia::python
