#include "tests/fuzz/driver.h"

#include <fmt/ranges.h>
#include <sanitizer/common_interface_defs.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <filesystem>
#include <iostream>
#include <map>

#include "lakefold/base/error.h"

namespace lakefold::fuzz {
namespace {

constexpr int kSecondsForOneRound = 60;

std::string current_input;

// It is also called from a signal handler.
void ShowCurrentInput() { std::ignore = write(STDERR_FILENO, current_input.data(), current_input.size()); }

void EndAtSignal(int /*signal*/) {
  ShowCurrentInput();
  _exit(1);
}

std::filesystem::path ScratchFolder() {
  return std::filesystem::temp_directory_path() / fmt::format("lakefold-fuzz-{}", getpid());
}

std::string FromHex(const std::string& digits) {
  std::string bytes;
  for (size_t at = 0; at < digits.size(); at += 2)
    bytes += static_cast<char>(std::stoi(digits.substr(at, 2), nullptr, 16));
  return bytes;
}

bool IsFault(const Error& error) {
  const Span& span = error.span();
  return error.code() == kInternal ||
         (span.file && (span.begin > span.end || span.end > span.file->text.size()));
}

}  // namespace

Mutator::Mutator(Random& random, std::string separators, std::vector<std::string> edges,
                 CorpusSpelling spelling)
    : random_(random),
      separators_(std::move(separators)),
      edges_(std::move(edges)),
      is_binary_(spelling == CorpusSpelling::kHex) {
  for (std::string text; std::getline(std::cin, text, '\0');)
    corpus_.push_back(is_binary_ ? FromHex(text) : text);
  Require(!corpus_.empty(), "there are texts to start from");
}

// Binary formats give the lengths of their parts, so most changes to those keep the length.
std::string Mutator::Next(bool keeps_seed) {
  if (!keeps_seed || random_.OneIn(8)) seed_ = random_.Below(corpus_.size());
  std::string text = corpus_[seed_];
  for (size_t count = random_.OneIn(2) ? random_.Below(2) : 1 + random_.Below(3); count > 0; --count) {
    const auto [at, length] = Piece(text);
    const std::string replacement = Replacement(text.substr(at, length));
    const bool overwrites = is_binary_ && !random_.OneIn(4);
    text.replace(at, overwrites ? replacement.size() : random_.OneIn(3) ? 0 : length, replacement);
  }
  return text;
}

// The start and the length of a piece, which is mostly a few whole tokens.
std::pair<size_t, size_t> Mutator::Piece(const std::string& text) {
  const auto snap = [&](size_t at) {
    return std::min(random_.OneIn(4) ? at : text.find_first_of(separators_, at), text.size());
  };
  const size_t token = snap(random_.Below(text.size() + 1));
  const size_t begin = std::min(token + random_.Below(2), text.size());
  return {begin, snap(begin + 1 + (random_.OneIn(3) ? random_.Below(40) : 0)) - begin};
}

std::string Mutator::Replacement(const std::string& piece) {
  const size_t choice = random_.Below(20);
  if (choice < 10) {
    const std::string other = random_.Pick(corpus_);
    const auto [at, length] = Piece(other);
    return other.substr(at, length);
  }
  if (choice < 18) return random_.Pick(edges_);
  if (choice == 18) return {static_cast<char>(random_.Below(256))};
  std::string repeated;
  for (size_t count = random_.Below(1000); count > 0 && repeated.size() < 1'000'000; --count)
    repeated += piece;
  return repeated;
}

void NoteInput(std::string description) {
  current_input = "The input was:\n" + std::move(description) + "\n";
}

std::string ScratchFile(std::string_view name) { return ScratchFolder() / name; }

int Run(int argc, char** argv, const std::function<Round(Random&)>& start) {
  if (argc != 3) {
    fmt::print(stderr, "usage: {} SEED SECONDS\n", argv[0]);
    return 2;
  }
  __sanitizer_set_death_callback(ShowCurrentInput);
  for (const int signal : {SIGALRM, SIGABRT}) std::ignore = std::signal(signal, EndAtSignal);
  Random random(std::stoull(argv[1]));
  const Round round = start(random);
  const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(std::stoll(argv[2]));
  int64_t tried = 0;
  int64_t accepted = 0;
  std::map<std::string, int64_t> refusals;
  for (; std::chrono::steady_clock::now() < end; ++tried) {
    alarm(kSecondsForOneRound);
    try {
      round();
      ++accepted;
    } catch (...) {
      ++refusals[std::string(CurrentError().code().name)];
      if (!IsFault(CurrentError())) continue;
      fmt::print(stderr, "round {}: {}\n{}", tried, CurrentError().message(), current_input);
      return 1;
    }
  }
  std::filesystem::remove_all(ScratchFolder());
  fmt::print("{} with seed {}: {} inputs, {} accepted, no fault; refused as {}\n", argv[0], argv[1], tried,
             accepted, refusals);
  return 0;
}

}  // namespace lakefold::fuzz
