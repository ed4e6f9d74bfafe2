// Mutates JSON files, and reads them.

#include "tests/fuzz/text_files.h"

int main(int argc, char** argv) {
  const lakefold::fuzz::TextFormat json{
      .name = "json",
      .separators = ",:{}[]\n",
      .edges = {"{", "}", "[", "]", ",", "{}", "[]", "[[]]", "[null, 1, \"a\"]", R"({"a": 1, "A": [2]})",
                R"({"": {"": null}})", R"([{"a": {"b": 1.5}}, {"a": 7}])", R"("\ud800")", R"("\u0000")",
                R"("id": 1, )", R"("a.b": "AA==", )", std::string(70, '[') + std::string(70, ']')}};
  return lakefold::fuzz::Run(argc, argv, [&](auto& random) { return ReadTextFiles(random, {json}); });
}
