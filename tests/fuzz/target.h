// What a fuzzer consists of. All are in one program, which takes the name of the one to run.
#pragma once

#include <cstdint>
#include <optional>
#include <source_location>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"

namespace intarsia::fuzz {

using Seeds = std::vector<std::string>;

struct Target {
  // Valid inputs, from our own writers where there are any. They are the same in every run.
  Seeds (*seeds)();
  // May throw intarsia::Error. Any other exception is a fault.
  void (*run)(std::string_view input);
};

Target AggregateTarget();
Target AvroTarget();
Target DeletionVectorTarget();
Target DurationTarget();
Target ExpressionTarget();
Target FilterTarget();
Target FooterTarget();
Target ForeignFileTarget();
Target HeadTarget();
Target KeySummaryTarget();
Target MetadataTarget();
Target PagesTarget();
Target TextFileTarget();

// Ends the run with a fault unless it holds.
void Require(bool holds, std::source_location where = std::source_location::current());

// Takes the byte that chooses among a target's cases off the front of its input.
uint8_t TakeChoice(std::string_view& input);

// A path in a folder that is removed at exit.
std::string ScratchPath(std::string_view name);

// Runs a step that may refuse, so that the later steps still run. Returns whether it finished.
template <typename Step>
bool MayRefuse(Step&& step) {
  try {
    WhileReading("input", "of the fuzzer", step);
    return true;
  } catch (const Error&) {
    return false;
  }
}

// Runs a step that has no right to refuse, such as reading what we wrote.
template <typename Step>
auto MustWork(Step&& step) noexcept {
  return step();
}

}  // namespace intarsia::fuzz
