// Options and reports cross as dicts, by the names of their members, and enums as text, such as
// "copy-on-write" for kCopyOnWrite. The build lists those names from the public headers.
#pragma once

#include <nanobind/nanobind.h>

#include <concepts>
#include <map>
#include <string>
#include <string_view>

#include "intarsia/read_file.h"
#include "intarsia/reports.h"

namespace intarsia::python {

namespace nb = nanobind;

template <typename T, typename Struct>
concept Is = std::same_as<std::remove_const_t<T>, Struct>;
template <typename Enum>
using Choices = std::map<std::string_view, Enum>;

#include "members.inc"

template <typename T>
concept Record = requires(T& record) { python::VisitMembers(record, 0); };
template <typename T>
concept Choice = std::is_enum_v<T> && requires(T value) { ChoicesOf(value); };

// For messages and paths, which may hold any bytes.
inline nb::object LenientText(std::string_view text) {
  return nb::steal(
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "backslashreplace"));
}

// As an intarsia._remedies.Message.
nb::object MessageOf(const Message& message);

inline nb::object ToPython(const std::string& text) { return LenientText(text); }
nb::object ToPython(const auto& value) { return nb::cast(value); }

}  // namespace intarsia::python

namespace nanobind::detail {

handle OrNull(const auto& convert) noexcept {
  try {
    return convert().release();
  } catch (const std::exception&) {
    return {};
  }
}

template <>
struct type_caster<intarsia::Message> {
  NB_TYPE_CASTER(intarsia::Message, const_name("str"))

  static handle from_cpp(const Value& message, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept {
    return OrNull([&] { return intarsia::python::MessageOf(message); });
  }
};

template <intarsia::python::Record T>
struct type_caster<T> {
  NB_TYPE_CASTER(T, const_name("dict[str, typing.Any]"))

  // A member that is absent or None keeps its default. An unknown name is a TypeError.
  bool from_python(handle object, uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    if (!isinstance<dict>(object)) return false;
    value = T();  // One caster serves all items of a list.
    Py_ssize_t taken = 0;
    intarsia::python::VisitMembers(value, [&](const char* name, auto& member) {
      const handle given = PyDict_GetItemString(object.ptr(), name);
      if (given.is_valid() && (given.is_none() || try_cast(given, member))) ++taken;
    });
    return taken == PyDict_Size(object.ptr());
  }

  static handle from_cpp(const T& record, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept {
    return OrNull([&] {
      dict members;
      intarsia::python::VisitMembers(record, [&](const char* name, const auto& member) {
        members[name] = intarsia::python::ToPython(member);
      });
      return members;
    });
  }
};

template <intarsia::python::Choice T>
struct type_caster<T, enable_if_t<std::is_enum_v<T>>> {
  NB_TYPE_CASTER(T, const_name("str"))

  bool from_python(handle object, uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    std::string_view name;
    const auto choices = intarsia::python::ChoicesOf(T());
    if (!try_cast(object, name) || !choices.contains(name)) return false;
    value = choices.find(name)->second;
    return true;
  }
};

}  // namespace nanobind::detail
