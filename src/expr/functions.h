// The functions of expressions. All of these throw TypeFailure.
#pragma once

#include <optional>
#include <string>

#include "expr/term.h"

namespace intarsia {

// `name` is in lower case.
TermPtr FunctionTerm(const std::string& name, Terms arguments, const TimeZone* zone);

std::optional<Window::Function> FindWindowFunction(const std::string& name);
TermPtr WindowTerm(const Window& window, const TermPtr& argument);

}  // namespace intarsia
