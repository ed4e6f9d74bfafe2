#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "lakefold/base/stream.h"
#include "lakefold/delta/protocol/row_set.h"
#include "lakefold/fold/order/sort_keys.h"
#include "lakefold/keyed/file_index.h"
#include "lakefold/keyed/key_range.h"
#include "lakefold/keyed/keyed_file.h"

namespace lakefold {

// Locates a record by its file's position in the set's list of files, and its row in that file.
struct RowAddress {
  uint32_t file = 0;
  uint32_t row = 0;
};

// Holds neighbouring records of one file, and the bounds of their sequence values if the file's index has
// them.
struct SequenceStretch {
  std::span<const RowAddress> addresses;
  std::optional<SequenceBounds> bounds;
};

// This column holds the bits of a RowAddress.
const FieldPtr& AddressField();

// Reads the records of one file that are neither deleted nor `left_out`. `format` must outlive the stream. If
// the file's `position` is given, AddressField() follows their columns.
Stream LiveRecords(Storage& storage, const SetFormat& format, const delta::AddFile& file,
                   delta::RowSet left_out = {}, std::optional<uint32_t> position = std::nullopt);

// Finds and reads records in the files of one set. It caches the footers that it reads, so each slice has a
// reader of its own.
class KeyedReader {
 public:
  KeyedReader(const Context& context, const SetFormat& format, std::span<const KeyedFile> files);

  // These find the live records with one of the ascending `keys`, or a key in `range`, by file and then row.
  std::vector<RowAddress> Find(std::span<const std::string_view> keys) const;
  std::vector<RowAddress> Find(const KeyRange& range) const;
  // Estimates how much memory the records at `addresses` take.
  int64_t SizeInBytes(std::span<const RowAddress> addresses) const;
  BatchPtr Read(std::span<const RowAddress> addresses) const { return Read(format_.columns, addresses); }
  // Reads only the columns at these positions of the fold's.
  BatchPtr Read(std::span<const RowAddress> addresses, const std::vector<int>& columns) const {
    return Read(format_.columns.Only(columns), addresses);
  }

  // Cuts a result of Find() into stretches, without reading a record.
  std::vector<SequenceStretch> Stretches(std::span<const RowAddress> addresses) const;

  std::vector<KeySample> Samples() const;
  // Reads every live record, file by file. Unlike the other methods, it accepts files without a KeyOrder.
  Stream Scan(bool with_addresses = false) const;

 private:
  class OpenFile;

  // Covers the keys from `first` to `last`, or all from `first` on if it is not bounded.
  struct Interval {
    bool EndsBy(std::string_view key) const {
      return is_bounded && fold::CompareKeys(last, key) < (includes_last ? 0 : 1);
    }

    std::string_view first;
    std::string_view last;
    bool includes_last = true;
    bool is_bounded = true;
  };

  std::vector<RowAddress> FindIntervals(std::span<const Interval> intervals) const;
  BatchPtr Read(const KeyedColumns& columns, std::span<const RowAddress> addresses) const;
  template <typename Action>
  void WithFile(uint32_t file, Action action) const;

  const Context& context_;
  const SetFormat& format_;
  const KeyedColumns key_columns_;
  const std::span<const KeyedFile> files_;
  mutable std::map<uint32_t, std::shared_ptr<OpenFile>> opened_;
};

}  // namespace lakefold
