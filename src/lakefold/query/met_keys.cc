#include "lakefold/query/met_keys.h"

#include <arrow/array/array_primitive.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/record_batch.h>
#include <xxhash.h>

#include <algorithm>

#include "lakefold/fold/order/sort_keys.h"
#include "lakefold/keyed/keyed_reader.h"
#include "lakefold/keyed/keyed_writer.h"
#include "lakefold/keyed/sorter.h"

namespace lakefold {
namespace {

using KeyHash = std::pair<int64_t, int64_t>;

const SchemaPtr& KeyHashSchema() {
  static const SchemaPtr schema = arrow::schema({{"high", arrow::int64()}, {"low", arrow::int64()}});
  return schema;
}

BatchPtr HashKeys(const BatchPtr& keys) {
  const fold::SortKeys encoded(keys->columns());
  arrow::Int64Builder high;
  arrow::Int64Builder low;
  Check(high.Reserve(encoded.size()) & low.Reserve(encoded.size()));
  for (int32_t row = 0; row < encoded.size(); ++row) {
    const XXH128_hash_t hash = XXH3_128bits(encoded[row].data(), encoded[row].size());
    high.UnsafeAppend(static_cast<int64_t>(hash.high64));
    low.UnsafeAppend(static_cast<int64_t>(hash.low64));
  }
  return arrow::RecordBatch::Make(KeyHashSchema(), encoded.size(),
                                  {Unwrap(high.Finish()), Unwrap(low.Finish())});
}

KeyHash KeyHashAt(const arrow::RecordBatch& hashes, int64_t row) {
  const auto& columns = hashes.column_data();
  return {columns[0]->GetValues<int64_t>(1)[row], columns[1]->GetValues<int64_t>(1)[row]};
}

// Hashes are spread evenly, so every file is taken to span all of them.
std::vector<KeyedFile> FilesOfHashes(const StateFolder::Files& names) {
  std::vector<KeyedFile> files;
  for (const std::string& name : names) files.push_back({{{.path = name}}, KeyOrder{.last_key = "\xFF"}});
  return files;
}

}  // namespace

MetKeys::MetKeys(StateFolder& folder, StateFolder::Files files)
    : folder_(folder),
      format_{.root = folder.path(),
              .columns = {KeyHashSchema(), KeyHashSchema(), KeyHashSchema()},
              .keys = {0, 1},
              .codec = arrow::Compression::UNCOMPRESSED},
      files_(std::move(files)) {}

void MetKeys::Add(const Stream& keys) {
  const StateFolder::Files due = folder_.TakeDueForMerge(files_);
  if (!due.empty()) WriteNew(folder_.Read(due, KeyHashSchema()), {});
  WriteNew(Transform(keys, KeyHashSchema(), HashKeys), FilesOfHashes(files_));
}

Stream MetKeys::Repeated(const Stream& keys) const {
  if (repeated_.empty()) return StreamOf(keys.schema, {});
  return Transform(keys, keys.schema, [this](const BatchPtr& batch) {
    const BatchPtr hashes = HashKeys(batch);
    std::vector<int32_t> rows;
    for (int32_t row = 0; row < batch->num_rows(); ++row) {
      if (std::ranges::binary_search(repeated_, KeyHashAt(*hashes, row))) rows.push_back(row);
    }
    return Take(batch, rows);
  });
}

void MetKeys::WriteNew(const Stream& hashes, const std::vector<KeyedFile>& known) {
  const Context& context = folder_.context();
  const Sorter sorter(context, hashes, format_.keys);
  const KeyedReader reader(context, format_, known);
  KeyedWriter writer(context, format_, 0, 0);
  repeated_.clear();
  if (sorter.rows() == 0) return;
  for (const KeyPart& part : CutIntoParts(sorter.Samples(), Sizes(context), 1)) {
    for (const KeyRange& range : part) {
      writer.Write(WithoutKnown(sorter.ReadSorted(range), reader));
    }
  }
  if (const std::optional<KeyedFile> written = writer.Close()) {
    folder_.Adopt(written->file.path);
    files_.push_back(written->file.path);
  }
}

BatchPtr MetKeys::WithoutKnown(const BatchPtr& sorted, const KeyedReader& known) {
  const fold::SortKeys keys(sorted->columns());
  std::vector<int32_t> rows;
  std::vector<std::string_view> distinct;
  for (int32_t row = 0; row < keys.size(); ++row) {
    if (row > 0 && keys[row] == keys[row - 1]) continue;
    rows.push_back(row);
    distinct.push_back(keys[row]);
  }
  const BatchPtr found = known.Read(known.Find(distinct));
  std::vector<KeyHash> repeated;
  for (int64_t row = 0; row < found->num_rows(); ++row) repeated.push_back(KeyHashAt(*found, row));
  std::ranges::sort(repeated);
  std::erase_if(rows,
                [&](int32_t row) { return std::ranges::binary_search(repeated, KeyHashAt(*sorted, row)); });
  repeated_.insert(repeated_.end(), repeated.begin(), repeated.end());
  return Take(sorted, rows);
}

}  // namespace lakefold
