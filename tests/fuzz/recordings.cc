#include "tests/fuzz/recordings.h"

#include <iostream>

#include "lakefold/sql/values/strings.h"

namespace lakefold::fuzz {

std::vector<Recording> ReadRecordings() {
  std::vector<Recording> recordings;
  for (std::string text; std::getline(std::cin, text, '\0');) {
    Recording& messages = recordings.emplace_back();
    for (const std::string_view line : sql::Split(text, "\n")) messages.push_back(sql::FromHex(line).value());
  }
  return recordings;
}

Recording Damaged(Random& random, Recording messages) {
  std::string changed;
  for (size_t count = 1 + random.Below(3); count > 0; --count) {
    const size_t index = random.Below(messages.size());
    std::string& message = messages[index];
    const size_t at = random.Below(message.size());
    if (random.OneIn(12)) {
      message = random.Pick(messages);
    } else if (random.OneIn(12)) {
      message.resize(at + 1);
    } else {
      message[at] = static_cast<char>(
          random.OneIn(3) ? random.Pick<size_t>({0, 1, 0x7F, 0x80, 0xFC, 0xFE, 0xFF}) : random.Below(256));
    }
    changed += "message " + std::to_string(index) + ": " + sql::ToHex(message) + "\n";
  }
  NoteInput(changed);
  return messages;
}

}  // namespace lakefold::fuzz
