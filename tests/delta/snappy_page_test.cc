#include "lakefold/delta/pages/snappy_page.h"

#include <arrow/util/compression.h>
#include <gtest/gtest.h>

#include <random>

#include "lakefold/base/arrow.h"
#include "lakefold/base/error.h"

namespace lakefold::delta {
namespace {

// Mixes fresh bytes with repeats of every length and distance, including those that overlap themselves.
std::string TextWithRepeats(std::mt19937& random) {
  std::string text;
  for (const size_t size = random() % (1U << random() % 18); text.size() < size;) {
    const size_t distance = 1 + random() % (1U << random() % 17);
    for (size_t left = random() % (1U << random() % 9); left > 0; --left)
      text += distance <= text.size() && distance % 3 != 0 ? text[text.size() - distance]
                                                           : static_cast<char>(random());
  }
  return text;
}

std::string PackedByArrow(const std::string& text) {
  const auto codec = Unwrap(arrow::util::Codec::Create(arrow::Compression::SNAPPY));
  const auto* const bytes = reinterpret_cast<const uint8_t*>(text.data());
  std::string packed(codec->MaxCompressedLen(std::ssize(text), bytes), 0);
  packed.resize(Unwrap(codec->Compress(std::ssize(text), bytes, std::ssize(packed),
                                       reinterpret_cast<uint8_t*>(packed.data()))));
  return packed;
}

TEST(SnappyPageTest, GivesEachBeginningOfWhatArrowHasPacked) {
  std::mt19937 random(1);
  SnappyPage page;
  for (int round = 0; round < 500; ++round) {
    const std::string text = TextWithRepeats(random);
    const std::string packed = PackedByArrow(text);
    page.Start(packed);
    for (size_t wanted = 0; wanted < text.size(); wanted += 1 + random() % text.size()) {
      const std::string_view prefix = page.Prefix(wanted);
      ASSERT_TRUE(prefix.size() >= wanted && text.starts_with(prefix)) << round;
    }
    ASSERT_EQ(page.Prefix(std::string_view::npos), text) << round;
  }
}

TEST(SnappyPageTest, RefusesAPageThatIsCutShortOrCopiesFromBeforeItsStart) {
  std::mt19937 random(2);
  SnappyPage page;
  const auto unpack = [&](const std::string& packed) {
    page.Start(packed);
    page.Prefix(std::string_view::npos);
  };
  for (int round = 0; round < 200; ++round) {
    const std::string packed = PackedByArrow(TextWithRepeats(random));
    EXPECT_THROW(unpack(packed.substr(0, random() % packed.size())), Error) << round;
  }
  EXPECT_THROW(unpack(std::string{50, 0, 'a', 1, 2} + std::string(60, 0)), Error);
}

}  // namespace
}  // namespace lakefold::delta
