// Mutates Avro's container files, with the schemas in their headers, and reads them as rows and as Debezium's
// events.

#include "tests/fuzz/text_files.h"

int main(int argc, char** argv) {
  using lakefold::fuzz::TextFormat;
  const TextFormat rows{
      .name = "avro",
      .separators = std::string(",:{}[]\"\0\1\2", 10),
      .edges = {"\1", "\2", "\x7f", "\xfe\xff\xff\xff\x0f", std::string(9, '\xff') + "\1",
                std::string(11, '\x80'), "long", "null", "bytes", "fixed", "array", "Value"},
      .spelling = lakefold::fuzz::CorpusSpelling::kHex};
  TextFormat events = rows;
  events.name = "debezium";
  events.takes_text_options = false;
  return lakefold::fuzz::Run(argc, argv, [&](auto& random) { return ReadTextFiles(random, {rows, events}); });
}
