// intarsia_fuzz --target=NAME [--write-seeds=FOLDER] [libFuzzer's options] [CORPUS | INPUT]...
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <map>
#include <span>

#include "base/ids.h"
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

// A seed that is refused would leave its fuzzer at the door.
void WriteSeeds(const std::filesystem::path& folder) {
  std::filesystem::create_directories(folder);
  for (int number = 0; const std::string& seed : chosen_target.seeds()) {
    MustWork([&] { chosen_target.run(seed); });
    std::ofstream(folder / Cat("seed-", number++), std::ios::binary) << seed;
  }
}

void Initialize(std::span<char*> arguments) {
  const std::map<std::string, Target (*)()> targets = {{"avro", AvroTarget},
                                                       {"deletion_vector", DeletionVectorTarget},
                                                       {"duration", DurationTarget},
                                                       {"filter", FilterTarget},
                                                       {"footer", FooterTarget},
                                                       {"head", HeadTarget},
                                                       {"key_summary", KeySummaryTarget},
                                                       {"metadata", MetadataTarget},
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
  if (const auto folder = FindOption(arguments, "--write-seeds=")) WriteSeeds(*folder);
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
