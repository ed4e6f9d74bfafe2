// What the fuzzers share. Each is run as `NAME_fuzz SEED SECONDS`, and tries one input after another until
// time is up. An Error about the input is a refusal. A broken invariant, a round that never ends and whatever
// a sanitizer finds are faults, which show the input. The same seed tries the same inputs again.
#pragma once

#include <cstdint>
#include <functional>
#include <random>
#include <string>
#include <string_view>
#include <vector>

namespace lakefold::fuzz {

class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  size_t Below(size_t limit) { return engine_() % limit; }
  bool OneIn(size_t times) { return Below(times) == 0; }
  template <typename Item>
  Item Pick(const std::vector<Item>& items) {
    return items[Below(items.size())];
  }

 private:
  std::mt19937_64 engine_;
};

// Binary inputs have zero bytes of their own, so their corpus is in hexadecimal.
enum class CorpusSpelling { kPlain, kHex };

// Makes a new text from a few changes to one of a corpus.
class Mutator {
 public:
  // The corpus is read from standard input, where a zero byte ends each text. Tokens end at `separators`, and
  // `edges` are what a token may be replaced by, besides pieces of other texts.
  Mutator(Random& random, std::string separators, std::vector<std::string> edges,
          CorpusSpelling spelling = CorpusSpelling::kPlain);

  // With `keeps_seed`, it mostly changes the same text as last time.
  std::string Next(bool keeps_seed = false);

 private:
  std::pair<size_t, size_t> Piece(const std::string& text);
  std::string Replacement(const std::string& piece);

  Random& random_;
  const std::string separators_;
  const std::vector<std::string> edges_;
  const bool is_binary_;
  std::vector<std::string> corpus_;
  size_t seed_ = 0;
};

// Says what to show if the current round ends in a fault.
void NoteInput(std::string description);

// The path of a file that a fuzzer may write. It is removed at the end, and kept after a fault.
std::string ScratchFile(std::string_view name);

// Tries one input.
using Round = std::function<void()>;

// The whole of a fuzzer's main().
int Run(int argc, char** argv, const std::function<Round(Random&)>& start);

}  // namespace lakefold::fuzz
