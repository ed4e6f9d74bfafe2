#include "lakefold/delta/pages/restarts.h"

#include <arrow/util/compression.h>
#include <gtest/gtest.h>

#include <random>

#include "lakefold/base/arrow.h"
#include "lakefold/delta/pages/snappy_page.h"

namespace lakefold::delta {
namespace {

struct TextPage {
  std::string bytes;
  std::vector<size_t> starts;  // Where each value's length stands.
};

TextPage RandomPage(std::mt19937& random) {
  TextPage page;
  const uint32_t longest = 1 + random() % (1U << random() % 8);
  for (size_t values = 1 + random() % 1'200; values > 0; --values) {
    std::string text = "user" + std::to_string(random() % 5'000) + "@example.com";
    text.resize(random() % longest, static_cast<char>(random()));
    const auto size = static_cast<uint32_t>(text.size());
    page.starts.push_back(page.bytes.size());
    page.bytes.append(reinterpret_cast<const char*>(&size), sizeof size).append(text);
  }
  return page;
}

std::string UnpackedByArrow(const std::string& packed, size_t size) {
  std::string text(size, 0);
  text.resize(Unwrap(Unwrap(arrow::util::Codec::Create(arrow::Compression::SNAPPY))
                         ->Decompress(std::ssize(packed), reinterpret_cast<const uint8_t*>(packed.data()),
                                      std::ssize(text), reinterpret_cast<uint8_t*>(text.data()))));
  return text;
}

TEST(RestartsTest, APageIsPlainSnappyAndEachGroupNeedsOnlyTheHead) {
  std::mt19937 random(1);
  int groups_read = 0;
  for (int round = 0; round < 300; ++round) {
    const TextPage page = RandomPage(random);
    std::string packed;
    PageRestarts restarts;
    if (!PackWithRestarts(page.bytes, /*has_levels=*/false, packed, restarts)) continue;
    ASSERT_EQ(UnpackedByArrow(packed, page.bytes.size()), page.bytes) << round;
    for (int group = 0; group < PageRestarts::kGroups; ++group) {
      const PageRestarts::Restart* const restart = restarts.Find(group);
      if (restart == nullptr) continue;
      ASSERT_EQ(restart->unpacked_offset, page.starts.at(group * PageRestarts::kGroupValues)) << round;
      SnappyPage reader;
      reader.Start(packed);
      reader.Prefix(restarts.restarts.front().unpacked_offset);
      reader.SkipTo(*restart);
      ASSERT_EQ(reader.Prefix(std::string_view::npos).substr(restart->unpacked_offset),
                page.bytes.substr(restart->unpacked_offset))
          << round;
      ++groups_read;
    }
  }
  EXPECT_GT(groups_read, 1'000);
}

}  // namespace
}  // namespace lakefold::delta
