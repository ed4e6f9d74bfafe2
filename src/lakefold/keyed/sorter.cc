#include "lakefold/keyed/sorter.h"

#include <arrow/record_batch.h>

#include <mutex>

#include "lakefold/base/batch_sizes.h"
#include "lakefold/fold/order/key_search.h"
#include "lakefold/fold/order/sort_keys.h"

namespace lakefold {
namespace {

// A run is cut into about this many blocks or more, so that even a small input can be shared out evenly.
constexpr int64_t kFewestBlocksInRun = 32;

// Pulls batches until they exceed `wanted_bytes` or the input ends, and adds their size to `total_bytes`.
std::vector<BatchPtr> PullStretch(const Stream& input, int64_t wanted_bytes, int64_t& total_bytes) {
  std::vector<BatchPtr> batches;
  for (const int64_t enough = total_bytes + wanted_bytes; total_bytes <= enough;) {
    BatchPtr batch = input.next();
    if (!batch) break;
    if (batch->num_rows() == 0) continue;
    total_bytes += SizeInBytes(*batch);
    batches.push_back(std::move(batch));
  }
  return batches;
}

}  // namespace

Sorter::Sorter(const Context& context, const Stream& input, std::vector<int> key_columns)
    : context_(context), sizes_(context), schema_(input.schema), key_columns_(std::move(key_columns)) {
  while (FillMemory(input)) Spill();
}

void Sorter::Add(const BatchPtr& rows) {
  if (rows->num_rows() > 0) runs_.push_back(SortIntoRun(rows));
  rows_ += rows->num_rows();
}

bool Sorter::FillMemory(const Stream& input) {
  std::mutex input_mutex;
  std::mutex runs_mutex;
  size_t next_run = runs_.size();
  int64_t bytes = 0;
  bool is_open = true;
  context_.ParallelFor(context_.threads, [&](size_t) {
    while (true) {
      std::unique_lock input_lock(input_mutex);
      if (!is_open || bytes > sizes_.sort_bytes) return;
      is_open = false;  // It stays false if the input ends or throws.
      const std::vector<BatchPtr> batches = PullStretch(input, sizes_.slice_bytes / 2, bytes);
      if (batches.empty()) return;
      is_open = true;
      const size_t number = next_run++;
      input_lock.unlock();

      Run run = SortIntoRun(Concatenate(schema_, batches));
      const std::lock_guard runs_lock(runs_mutex);
      rows_ += run.rows->num_rows();
      runs_.resize(std::max(runs_.size(), number + 1));
      runs_[number] = std::move(run);
    }
  });
  return is_open;
}

void Sorter::Spill() {
  if (!spill_file_)
    spill_file_ = std::make_unique<SpillFile>(context_.spill_folder, schema_, Packing::kCompressed);
  const Runs in_memory = Runs(runs_).subspan(spilled_runs_);
  const std::vector<KeyPart> parts = CutIntoParts(SamplesOf(in_memory), sizes_, context_.threads);
  std::vector<std::vector<Block>> blocks(parts.size());
  context_.ParallelFor(parts.size(), [&](size_t part) {
    for (const KeyRange& range : parts[part]) {
      Run merged = SortIntoRun(ReadRuns(in_memory, range));
      for (Block& block : merged.blocks) {
        block.location = spill_file_->Write(*merged.rows->Slice(block.first_row, block.rows));
        blocks[part].push_back(std::move(block));
      }
    }
  });
  runs_.resize(spilled_runs_++);
  std::vector<Block>& all = runs_.emplace_back().blocks;
  for (std::vector<Block>& some : blocks) std::ranges::move(some, std::back_inserter(all));
}

Sorter::Run Sorter::SortIntoRun(const BatchPtr& batch) const {
  const fold::SortKeys keys(*batch, key_columns_);
  const std::vector<int32_t> order = fold::StableOrder(keys);
  Run run{std::ranges::is_sorted(order) ? batch : Take(batch, order)};
  const int64_t rows = batch->num_rows();
  const int64_t row_bytes = 1 + SizeInBytes(*batch) / std::max<int64_t>(rows, 1);
  const int64_t block_rows = 1 + std::min(sizes_.block_bytes / row_bytes, rows / kFewestBlocksInRun);
  for (int64_t first = 0; first < rows; first += block_rows) {
    const int64_t count = std::min(block_rows, rows - first);
    run.blocks.push_back({{std::string(keys[order[first]]), count, count * row_bytes}, first});
  }
  return run;
}

std::vector<KeySample> Sorter::Samples() const { return SamplesOf(runs_); }

std::vector<KeySample> Sorter::SamplesOf(Runs runs) {
  std::vector<KeySample> samples;
  for (const Run& run : runs) samples.insert(samples.end(), run.blocks.begin(), run.blocks.end());
  return samples;
}

BatchPtr Sorter::Read(const KeyRange& range) const { return ReadRuns(runs_, range); }

BatchPtr Sorter::ReadSorted(const KeyRange& range) const { return SortIntoRun(Read(range)).rows; }

BatchPtr Sorter::ReadRuns(Runs runs, const KeyRange& range) const {
  std::vector<BatchPtr> pieces;
  for (const Run& run : runs) ReadRun(run, range, pieces);
  return Concatenate(schema_, pieces);
}

void Sorter::WillRead(const KeyRange& range) const {
  for (const Run& run : Runs(runs_).first(spilled_runs_)) {
    for (const Block& block : BlocksIn(run, range)) spill_file_->WillRead(block.location);
  }
}

std::span<const Sorter::Block> Sorter::BlocksIn(const Run& run, const KeyRange& range) {
  auto first = std::ranges::lower_bound(run.blocks, range.begin, {}, &Block::key);
  if (first != run.blocks.begin()) --first;
  const auto end =
      range.end ? std::ranges::lower_bound(run.blocks, *range.end, {}, &Block::key) : run.blocks.end();
  return {first, std::max(first, end)};
}

void Sorter::ReadRun(const Run& run, const KeyRange& range, std::vector<BatchPtr>& pieces) const {
  const std::span<const Block> blocks = BlocksIn(run, range);
  if (blocks.empty()) return;
  const auto first = blocks.begin();
  const auto end = blocks.end();

  // Only the first and last blocks can hold keys outside the range.
  const auto rows_before = [&](const BatchPtr& block, std::string_view key) {
    return fold::KeySearch(Unwrap(block->SelectColumns(key_columns_))->columns()).LowerBound(key, 0);
  };
  const auto read = [&](const Block& block) {
    return run.rows ? run.rows->Slice(block.first_row, block.rows) : spill_file_->Read(block.location);
  };
  const BatchPtr head = read(*first);
  const BatchPtr tail = first + 1 == end ? head : read(end[-1]);
  const int64_t skipped = rows_before(head, range.begin);
  const int64_t kept = range.end ? rows_before(tail, *range.end) : tail->num_rows();
  if (run.rows) {
    pieces.push_back(
        run.rows->Slice(first->first_row + skipped, end[-1].first_row + kept - first->first_row - skipped));
  } else if (head == tail) {
    pieces.push_back(head->Slice(skipped, kept - skipped));
  } else {
    pieces.push_back(head->Slice(skipped));
    std::transform(first + 1, end - 1, std::back_inserter(pieces), read);
    pieces.push_back(tail->Slice(0, kept));
  }
}

}  // namespace lakefold
