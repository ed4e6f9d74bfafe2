#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace lakefold {

// Decompresses a Parquet page in Snappy's block format only as far as it is read. No library can stop midway,
// and the one inside Arrow takes three times as long for a whole page. Throws kInvalidData if the page is
// damaged.
class SnappyPage {
 public:
  // `packed` must stay valid while the page is read.
  void Start(std::string_view packed);
  // Returns the page's beginning, of at least so many bytes unless the page is shorter. Earlier results stay
  // valid.
  std::string_view Prefix(size_t bytes);

 private:
  void UnpackOne();

  std::string_view packed_;  // What has not been read yet.
  std::vector<char> page_;   // It has some room beyond the page's end.
  size_t size_ = 0;
  size_t filled_ = 0;
};

}  // namespace lakefold
