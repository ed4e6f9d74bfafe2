#pragma once

#include <string>
#include <vector>

#include "tests/fuzz/driver.h"

namespace lakefold::fuzz {

// An option of a reader, and the values that it is sometimes given.
struct OptionChoices {
  std::string name;
  std::vector<std::string> values;
};

struct TextFormat {
  std::string name;
  std::string separators;
  std::vector<std::string> edges;  // Besides the values that are hard in any format.
  std::vector<OptionChoices> options;
  bool takes_text_options = true;  // Whether `schema`, `mode` and the like are tried too.
  std::vector<std::string> file_names = {"first", "second"};
  CorpusSpelling spelling = CorpusSpelling::kPlain;
};

// Streams two mutated files through the file source under random options. The second comes in a later run, so
// that it meets the columns that were inferred from the first. Each round takes one of `formats`, and the
// first of them says how texts are mutated.
Round ReadTextFiles(Random& random, std::vector<TextFormat> formats);

}  // namespace lakefold::fuzz
