// intarsia_fuzz --target=NAME [--write-seeds=FOLDER [--mutants=N]] [libFuzzer's options] PATH...
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <map>
#include <random>
#include <span>

#include "base/clock.h"
#include "base/status.h"
#include "intarsia/config.h"
#include "target.h"

namespace intarsia::fuzz {
namespace {

Target chosen_target;

std::optional<std::string> FindOption(std::span<char*> arguments, std::string_view prefix) {
  for (const std::string_view argument : arguments) {
    if (argument.starts_with(prefix)) return std::string(argument.substr(prefix.size()));
  }
  return std::nullopt;
}

// libFuzzer's own mutations follow coverage, which varies with addresses and the clock. These are
// the same in every run.
std::string Mutant(const Seeds& seeds, std::mt19937& random) {
  const auto below = [&](size_t end) { return random() % end; };
  std::string input = seeds[below(seeds.size())];
  for (size_t edits = 1 + below(3); edits > 0 && !input.empty(); --edits) {
    const size_t at = below(input.size());
    const size_t length = 1 + below(8);
    const std::string& other = seeds[below(seeds.size())];
    const std::string piece = other.substr(below(other.size()), length);
    // clang-format off
    switch (below(6)) {
      case 0: input[at] = static_cast<char>(input[at] ^ (1 << below(8))); break;
      case 1: input[at] = static_cast<char>(random()); break;
      case 2: input.erase(at, length); break;
      case 3: input.insert(at, piece); break;
      case 4: input.replace(at, length, piece); break;
      // A huge number, as a varint or as text.
      default: input.insert(at, 2 * length, below(2) == 0 ? '\xFF' : '9');
    }
    // clang-format on
  }
  return input;
}

void WriteSeeds(const std::filesystem::path& folder, int64_t mutants) {
  std::filesystem::create_directories(folder);
  const Seeds seeds = chosen_target.seeds();
  for (int number = 0; const std::string& seed : seeds) {
    // One that is refused would leave its fuzzer at the door.
    MustWork([&] { chosen_target.run(seed); });
    std::ofstream(folder / Cat("seed-", number++), std::ios::binary) << seed;
  }
  std::mt19937 random(1);
  for (int64_t number = 0; number < mutants; ++number) {
    std::ofstream(folder / Cat("mutant-", number), std::ios::binary) << Mutant(seeds, random);
  }
}

void Initialize(std::span<char*> arguments) {
  const std::map<std::string, Target (*)()> targets = {{"aggregate", AggregateTarget},
                                                       {"avro", AvroTarget},
                                                       {"deletion_vector", DeletionVectorTarget},
                                                       {"duration", DurationTarget},
                                                       {"expression", ExpressionTarget},
                                                       {"filter", FilterTarget},
                                                       {"footer", FooterTarget},
                                                       {"foreign_file", ForeignFileTarget},
                                                       {"head", HeadTarget},
                                                       {"key_summary", KeySummaryTarget},
                                                       {"metadata", MetadataTarget},
                                                       {"pages", PagesTarget},
                                                       {"text_file", TextFileTarget}};
  const auto found = targets.find(FindOption(arguments, "--target=").value_or(""));
  if (found == targets.end()) {
    std::cerr << "Give --target= with one of:";
    for (const auto& [name, target] : targets) std::cerr << ' ' << name;
    std::cerr << '\n';
    std::exit(2);
  }
  InitializeArrow();
  // With one thread, an input takes the same path every time.
  Configure({.threads = 1, .on_warning = [](const std::string&) {}});
  chosen_target = found->second();
  const int64_t mutants = std::stoll(FindOption(arguments, "--mutants=").value_or("0"));
  if (const auto folder = FindOption(arguments, "--write-seeds=")) WriteSeeds(*folder, mutants);
}

struct ScratchFolder {
  ScratchFolder() { std::filesystem::create_directory(path); }
  ~ScratchFolder() { std::filesystem::remove_all(path); }

  std::filesystem::path path =
      std::filesystem::temp_directory_path() / ("intarsia-fuzz-" + RandomUuid());
};

}  // namespace

void Require(bool holds, std::source_location where) {
  if (holds) return;
  std::cerr << where.file_name() << ':' << where.line() << ": this check failed\n";
  std::abort();
}

uint8_t TakeChoice(std::string_view& input) {
  if (input.empty()) return 0;
  const auto choice = static_cast<uint8_t>(input.front());
  input.remove_prefix(1);
  return choice;
}

std::string ScratchPath(std::string_view name) {
  static const ScratchFolder kFolder;
  return kFolder.path / name;
}

}  // namespace intarsia::fuzz

extern "C" [[gnu::visibility("default")]] int LLVMFuzzerInitialize(int* count, char*** arguments) {
  intarsia::fuzz::Initialize({*arguments, static_cast<size_t>(*count)});
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    intarsia::fuzz::chosen_target.run({reinterpret_cast<const char*>(data), size});
    return 0;
  } catch (const intarsia::Error& refusal) {
    intarsia::fuzz::Require(*refusal.what() != '\0');
    return 0;
  }
}
