// Mutates CSV files, and reads them.

#include "tests/fuzz/text_files.h"

int main(int argc, char** argv) {
  const lakefold::fuzz::TextFormat csv{.name = "csv",
                                       .separators = ",;\n\"",
                                       .edges = {",", ";", "\t", "|", ", ", "\"\"", "\\\"", "\"a\nb\"", "'",
                                                 "#", "sep=;\n", "\n---,---\n", "\n(2 rows)\n", "\\N"},
                                       .options = {{"header", {"true", "false"}},
                                                   {"sep", {",", ";", "\t", "||", " "}},
                                                   {"quote", {"'", ""}},
                                                   {"escape", {"\\", "\""}},
                                                   {"comment", {"#", "1"}},
                                                   {"nullValue", {"\\N", "1"}},
                                                   {"skipRows", {"1", "3"}},
                                                   {"enforceSchema", {"true", "false"}},
                                                   {"ignoreLeadingWhiteSpace", {"true"}},
                                                   {"ignoreTrailingWhiteSpace", {"true"}}}};
  return lakefold::fuzz::Run(argc, argv, [&](auto& random) { return ReadTextFiles(random, {csv}); });
}
