#include "lakefold/keyed/keyed_reader.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <bit>
#include <numeric>

#include "lakefold/base/error.h"
#include "lakefold/delta/pages/sparse_file.h"
#include "lakefold/delta/parquet_file.h"
#include "lakefold/delta/protocol/deletion_vector.h"
#include "lakefold/delta/protocol/paths.h"
#include "lakefold/fold/order/key_search.h"

namespace lakefold {
namespace {

using delta::RowRange;

// Keys are decoded and searched in stretches that fit the processor's cache.
constexpr int64_t kKeysAtOnce = 1 << 15;

void Extend(std::vector<RowRange>& ranges, RowRange more) {
  if (!ranges.empty() && ranges.back().end == more.begin) {
    ranges.back().end = more.end;
  } else {
    ranges.push_back(more);
  }
}

SchemaPtr WithAddress(const SchemaPtr& schema) {
  return Unwrap(schema->AddField(schema->num_fields(), AddressField()));
}

}  // namespace

const FieldPtr& AddressField() {
  static const FieldPtr field = arrow::field("__lakefold_address", arrow::int64());
  return field;
}

Stream LiveRecords(Storage& storage, const SetFormat& format, const delta::AddFile& file,
                   delta::RowSet left_out, std::optional<uint32_t> position) {
  const delta::ParquetFile parquet(storage, delta::ResolvePath(format.root, file.path));
  std::vector<int> fields(parquet.schema()->num_fields());
  std::iota(fields.begin(), fields.end(), 0);
  left_out |= delta::ReadDeletionVector(storage, format.root, file.deletion_vector);
  const auto keep_live = [&format, position, deleted = std::move(left_out),
                          next = uint32_t{0}](const BatchPtr& batch) mutable {
    const uint32_t first = std::exchange(next, next + batch->num_rows());
    const std::vector<uint32_t> dead = deleted.Positions(first, next);
    std::vector<int32_t> live;
    auto next_dead = dead.begin();
    for (int32_t row = 0; row < batch->num_rows(); ++row) {
      if (next_dead != dead.end() && *next_dead == first + row) {
        ++next_dead;
      } else {
        live.push_back(row);
      }
    }
    BatchPtr records =
        format.columns.FromFile(std::ssize(live) == batch->num_rows() ? batch : Take(batch, live));
    if (!position) return records;
    std::vector<int64_t> addresses;
    for (const int32_t row : live)
      addresses.push_back(std::bit_cast<int64_t>(RowAddress{*position, first + row}));
    return Unwrap(records->AddColumn(
        records->num_columns(), AddressField(),
        std::make_shared<arrow::Int64Array>(live.size(), arrow::Buffer::FromVector(std::move(addresses)))));
  };
  return Transform(parquet.Read(fields, 0, parquet.row_groups()),
                   position ? WithAddress(format.columns.folded) : format.columns.folded, keep_live);
}

class KeyedReader::OpenFile {
 public:
  OpenFile(Storage& storage, const std::string& path) : file_(storage, path) {}

  KeyIndex Index() const { return KeyIndex::Parse(file_.Footer(delta::kKeyIndexFooterKey)); }

  BatchPtr Read(const KeyedColumns& columns, std::span<const RowRange> ranges) const {
    return columns.FromFile(file_.Read(columns.physical, ranges));
  }

  // Returns the rows, deleted or not, whose key is in one of `intervals`.
  std::vector<uint32_t> Find(const KeyedColumns& key_columns, std::span<const Interval> intervals) const {
    const KeyIndex index = Index();
    const Strides strides = StridesOf(index, intervals);
    std::vector<uint32_t> rows = Search(key_columns, index.stride, strides.partial, intervals);
    const auto searched = std::ssize(rows);
    for (const int64_t stride : strides.whole) {
      rows.resize(rows.size() + index.stride);
      std::iota(rows.end() - index.stride, rows.end(), static_cast<uint32_t>(stride * index.stride));
    }
    std::ranges::inplace_merge(rows, rows.begin() + searched);
    return rows;
  }

  // The index is empty if the file has none, or one for another type of sequence.
  SequenceIndex Sequences(const SetFormat& format) const {
    if (!file_.HasFooter(SequenceIndex::kFooterKey)) return {};
    SequenceIndex index = SequenceIndex::Parse(file_.Footer(SequenceIndex::kFooterKey));
    return index.type == format.SequenceType() ? index : SequenceIndex();
  }

 private:
  // Each entry of the key index starts a stride. Both lists ascend.
  struct Strides {
    std::vector<int64_t> whole;    // All keys of these are wanted, so none need be read.
    std::vector<int64_t> partial;  // These may hold a wanted key.
  };

  Strides StridesOf(const KeyIndex& index, std::span<const Interval> intervals) const {
    CheckIndex(std::ssize(index.keys) - 1 <= (file_.rows() - 1) / index.stride);
    Strides strides;
    int64_t next = 0;
    const int64_t count = std::ssize(index.keys);
    for (const Interval& interval : intervals) {
      while (next + 1 < count && fold::CompareKeys(index.keys[next + 1], interval.first) < 0) ++next;
      for (; next < count && !interval.EndsBy(index.keys[next]); ++next) {
        const bool is_whole =
            next + 1 < count && interval.first <= index.keys[next] && !interval.EndsBy(index.keys[next + 1]);
        (is_whole ? strides.whole : strides.partial).push_back(next);
      }
    }
    return strides;
  }

  std::vector<uint32_t> Search(const KeyedColumns& key_columns, int64_t stride_rows,
                               std::span<const int64_t> strides, std::span<const Interval> intervals) const {
    const size_t strides_at_once = std::max<int64_t>(1, kKeysAtOnce / stride_rows);
    std::vector<uint32_t> rows;
    for (size_t first = 0; first < strides.size(); first += strides_at_once) {
      std::vector<RowRange> ranges;
      for (size_t i = first; i < std::min(strides.size(), first + strides_at_once); ++i)
        Extend(ranges, {strides[i] * stride_rows, std::min((strides[i] + 1) * stride_rows, file_.rows())});
      fold::KeySearch keys(Read(key_columns, ranges)->columns());
      for (int32_t at = 0; !intervals.empty(); intervals = intervals.subspan(1)) {
        const Interval& interval = intervals.front();
        at = keys.LowerBound(interval.first, at);
        const int32_t end = !interval.is_bounded     ? keys.size()
                            : interval.includes_last ? keys.UpperBound(interval.last, at)
                                                     : keys.LowerBound(interval.last, at);
        for (; at < end; ++at)
          rows.push_back(
              static_cast<uint32_t>(strides[first + at / stride_rows] * stride_rows + at % stride_rows));
        if (at == keys.size()) break;  // The interval may go on in the next stretch.
      }
    }
    return rows;
  }

  delta::SparseFile file_;
};

KeyedReader::KeyedReader(const Context& context, const SetFormat& format, std::span<const KeyedFile> files)
    : context_(context), format_(format), key_columns_(format.columns.Only(format.keys)), files_(files) {}

template <typename Action>
void KeyedReader::WithFile(uint32_t file, Action action) const {
  const std::string path = delta::ResolvePath(format_.root, files_[file].file.path);
  try {
    if (!opened_[file]) opened_[file] = std::make_shared<OpenFile>(*context_.storage, path);
    action(*opened_[file]);
  } catch (...) {
    throw CurrentError().While("reading " + path);
  }
}

std::vector<RowAddress> KeyedReader::Find(std::span<const std::string_view> keys) const {
  std::vector<Interval> intervals;
  for (const std::string_view key : keys) intervals.push_back({key, key});
  return FindIntervals(intervals);
}

std::vector<RowAddress> KeyedReader::Find(const KeyRange& range) const {
  const Interval interval{range.begin, range.end ? *range.end : std::string_view(), false,
                          range.end.has_value()};
  return FindIntervals({&interval, 1});
}

std::vector<RowAddress> KeyedReader::FindIntervals(std::span<const Interval> intervals) const {
  std::vector<RowAddress> addresses;
  for (uint32_t file = 0; file < files_.size(); ++file) {
    const KeyOrder& order = files_[file].order.value();
    const auto begin =
        std::ranges::partition_point(intervals, [&](const Interval& i) { return i.EndsBy(order.first_key); });
    const auto end =
        std::ranges::partition_point(intervals, [&](const Interval& i) { return i.first <= order.last_key; });
    if (begin >= end) continue;
    WithFile(file, [&](const OpenFile& open) {
      const std::vector<uint32_t> rows = open.Find(key_columns_, {begin, end});
      if (rows.empty()) return;
      const auto deleted =
          delta::ReadDeletionVector(*context_.storage, format_.root, files_[file].file.deletion_vector);
      for (const uint32_t row : rows) {
        if (!deleted.Contains(row)) addresses.push_back({file, row});
      }
    });
  }
  return addresses;
}

int64_t KeyedReader::SizeInBytes(std::span<const RowAddress> addresses) const {
  int64_t bytes = 0;
  for (const RowAddress& address : addresses) bytes += files_[address.file].order->row_bytes;
  return bytes;
}

BatchPtr KeyedReader::Read(const KeyedColumns& columns, std::span<const RowAddress> addresses) const {
  std::vector<BatchPtr> batches;
  for (auto next = addresses.begin(); next != addresses.end();) {
    const uint32_t file = next->file;
    std::vector<RowRange> ranges;
    for (; next != addresses.end() && next->file == file; ++next)
      Extend(ranges, {next->row, next->row + int64_t{1}});
    WithFile(file, [&](const OpenFile& open) { batches.push_back(open.Read(columns, ranges)); });
  }
  return Concatenate(columns.folded, batches);
}

std::vector<SequenceStretch> KeyedReader::Stretches(std::span<const RowAddress> addresses) const {
  std::vector<SequenceStretch> stretches;
  while (!addresses.empty()) {
    const uint32_t file = addresses.front().file;
    SequenceIndex index;
    WithFile(file, [&](const OpenFile& open) { index = open.Sequences(format_); });
    while (!addresses.empty() && addresses.front().file == file) {
      const int64_t stride = addresses.front().row / index.stride;
      const bool is_indexed = stride < std::ssize(index.bounds);
      const auto end = std::ranges::partition_point(addresses, [&](RowAddress address) {
        return address.file == file && (!is_indexed || address.row / index.stride == stride);
      });
      stretches.push_back({{addresses.begin(), end}, is_indexed ? index.bounds[stride] : std::nullopt});
      addresses = {end, addresses.end()};
    }
  }
  return stretches;
}

std::vector<KeySample> KeyedReader::Samples() const {
  std::vector<KeySample> samples;
  for (uint32_t file = 0; file < files_.size(); ++file) {
    WithFile(file, [&](const OpenFile& open) {
      KeyIndex index = open.Index();
      const int64_t rows = 1 + files_[file].live_rows() / std::ssize(index.keys);
      for (std::string& key : index.keys)
        samples.push_back({std::move(key), rows, rows * files_[file].order->row_bytes});
    });
  }
  return samples;
}

Stream KeyedReader::Scan(bool with_addresses) const {
  std::vector<Piece> pieces;
  for (uint32_t position = 0; position < files_.size(); ++position) {
    pieces.emplace_back([storage = context_.storage, &format = format_, file = files_[position].file,
                         numbered = with_addresses ? std::optional(position) : std::nullopt] {
      return LiveRecords(*storage, format, file, {}, numbered);
    });
  }
  return ReadAhead(with_addresses ? WithAddress(format_.columns.folded) : format_.columns.folded,
                   std::move(pieces), context_.threads);
}

}  // namespace lakefold
