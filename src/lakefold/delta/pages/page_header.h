#pragma once

#include <parquet/page_index.h>
#include <parquet/types.h>

#include <cstdint>
#include <string_view>
#include <vector>

// A batch meets a page's header and its entry in the page index for nearly every record that it fetches, and
// Parquet's own parser takes longer for those than decoding the record does. So these two read Thrift's
// compact encoding themselves. Both throw kInvalidData if the bytes are damaged.
namespace lakefold::delta {

// A dictionary page or a data page of version 1, as the file holds it.
struct StoredPage {
  parquet::PageType::type type = parquet::PageType::UNDEFINED;
  parquet::Encoding::type encoding = parquet::Encoding::UNDEFINED;
  int32_t value_count = 0;
  int32_t unpacked_bytes = 0;
  std::string_view bytes;
};

// Takes a page with its header off the front of `bytes`, and verifies its checksum if it has one.
StoredPage ConsumePage(std::string_view& bytes);

// Returns the pages up to the first that starts at or after `end_row`.
std::vector<parquet::PageLocation> ParseOffsetIndex(std::string_view bytes, int64_t end_row = INT64_MAX);

}  // namespace lakefold::delta
