#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "lakefold/delta/pages/restarts.h"

namespace lakefold::delta {

// Decompresses a Parquet page in Snappy's block format only as far as it is read. No library can stop midway,
// and the one inside Arrow takes three times as long for a whole page. Throws kInvalidData if the page is
// damaged.
class SnappyPage {
 public:
  // `packed` must stay valid while the page is read.
  void Start(std::string_view packed);
  // Returns the page's beginning, of at least so many bytes unless the page is shorter. Earlier results stay
  // valid, and so is the memory for kReadableBytes after them.
  std::string_view Prefix(size_t bytes);

  // Goes on at a restart, unless the page has been unpacked that far. The page's head must have been. What
  // lies between is then undefined in the results of Prefix().
  void SkipTo(const PageRestarts::Restart& restart);

  static constexpr size_t kReadableBytes = 32;

 private:
  void UnpackOne();

  std::string_view whole_;
  std::string_view packed_;  // The part of `whole_` that has not been read yet.
  std::vector<char> page_;   // It has some room beyond the page's end.
  size_t size_ = 0;
  size_t filled_ = 0;
};

}  // namespace lakefold::delta
