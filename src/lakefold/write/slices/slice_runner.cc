#include "lakefold/write/slices/slice_runner.h"

#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>

#include <mutex>

#include "lakefold/base/io/ipc_text.h"
#include "lakefold/base/types.h"
#include "lakefold/delta/data_file_writer.h"
#include "lakefold/fold/order/sort_keys.h"
#include "lakefold/keyed/keyed_writer.h"
#include "lakefold/table/change_files.h"
#include "lakefold/table/properties.h"
#include "lakefold/table/schema_plan.h"
#include "lakefold/write/slices/cdc_flow.h"
#include "lakefold/write/slices/cdc_plan.h"
#include "lakefold/write/slices/near_versions.h"

namespace lakefold {
namespace {

// A slice whose stored records outgrow its budget this many times is cut again.
constexpr int64_t kLargestOvershoot = 4;

BatchPtr WithoutDerived(BatchPtr records, const DerivedColumns& derived) {
  for (const std::string& name : derived.names) {
    const std::optional<int> index = FindField(records->schema()->fields(), name);
    if (!index) continue;
    const FieldPtr field = records->schema()->field(*index);
    records = Unwrap(records->SetColumn(*index, field,
                                        Unwrap(arrow::MakeArrayOfNull(field->type(), records->num_rows()))));
  }
  return records;
}

// Finds and then reads the stored records of one slice.
class SliceReader {
 public:
  explicit SliceReader(const CdcFiles& files)
      : readers_{files.sets.rows.Reader(files.write().context()),
                 files.sets.marks.Reader(files.write().context()),
                 files.sets.hidden.Reader(files.write().context())} {}

  // Finds the records of a list or a range of keys. Returns their size in bytes.
  template <typename Keys>
  int64_t Find(const Keys& keys) {
    int64_t bytes = 0;
    for (int set = 0; set < fold::kSetCount; ++set) {
      input_.addresses[set] = readers_[set].Find(keys);
      bytes += readers_[set].SizeInBytes(input_.addresses[set]);
    }
    return bytes;
  }

  int64_t found_marks() const { return std::ssize(input_.addresses.marks); }

  // Does what Read() does for the events of one key, but leaves out the versions that they cannot change.
  SliceInput ReadNear(const fold::Layout& layout, const BatchPtr& events) && {
    const BatchPtr ends = NarrowToNearVersions(
        layout, readers_, events->GetColumnByName(std::string(kSequenceColumn)), input_.addresses);
    SliceInput input = std::move(*this).Read(events);
    input.stored.marks = Concatenate(layout.marks(), std::array{input.stored.marks, ends});
    return input;
  }

  SliceInput Read(const BatchPtr& records) && {
    input_.records = records;
    for (int set = 0; set < fold::kSetCount; ++set)
      input_.stored[set] = readers_[set].Read(input_.addresses[set]);
    return std::move(input_);
  }

 private:
  fold::Sets<KeyedReader> readers_;
  SliceInput input_;
};

// Works through the slices of one part, sharing nothing with other parts.
class PartRunner {
 public:
  PartRunner(const CdcFiles& files, const SliceWork& work, int64_t run, int number)
      : files_(files),
        write_(files.write()),
        context_(write_.context()),
        work_(work),
        number_(number),
        writers_{{context_, files.sets.rows.format, run, number},
                 {context_, files.sets.marks.format, run, number},
                 {context_, files.sets.hidden.format, run, number}} {}

  void RunSlice(const BatchPtr& records, const KeyRange& range) {
    if (work_.reach == Reach::kAllKeys) return Run(ReadAllIn(files_, range, records));
    if (work_.reach == Reach::kSortedKeys) return RunSortedKeys(records);
    const KeyedReader rows = files_.sets.rows.Reader(context_);
    RunSortedKeys(work_.differences(
        records, WithoutDerived(rows.Read(rows.Find(range)), write_.definition().derived), result_.counts));
  }

  PartResult Finish() {
    for (int set = 0; set < fold::kSetCount; ++set) result_.added[set] = writers_[set].Close();
    if (changes_) result_.changes = delta::CdcFile{changes_->Close()};
    return std::move(result_);
  }

 private:
  void RunSortedKeys(const BatchPtr& records) {
    if (records->num_rows() == 0) return;
    SliceReader reader(files_);
    if (files_.sets.rows.files.empty() && files_.sets.marks.files.empty())
      return Run(std::move(reader).Read(records));

    const fold::SortKeys keys(*records, files_.layout().key_columns());
    const std::vector<int32_t> order = fold::StableOrder(keys);
    std::vector<std::string_view> distinct;
    for (const int32_t row : order) {
      if (distinct.empty() || distinct.back() != keys[row]) distinct.push_back(keys[row]);
    }
    const Sizes sizes(context_);
    const bool is_large = reader.Find(distinct) > kLargestOvershoot * sizes.slice_bytes;
    const bool has_long_histories =
        work_.reaches_near_versions && reader.found_marks() > sizes.page_rows * std::ssize(distinct);
    if (has_long_histories && distinct.size() == 1)
      return Run(std::move(reader).ReadNear(files_.layout(), records));
    if (distinct.size() == 1 || (!is_large && !has_long_histories))
      return Run(std::move(reader).Read(records));
    const auto half = std::ranges::partition_point(
        order, [&](int32_t row) { return keys[row] < distinct[distinct.size() / 2]; });
    RunSortedKeys(Take(records, {order.begin(), half}));
    RunSortedKeys(Take(records, {half, order.end()}));
  }

  void Run(SliceInput input) {
    const DerivedColumns& derived = write_.definition().derived;
    input.stored.rows = WithoutDerived(input.stored.rows, derived);
    fold::FoldResult outcome = work_.fold(work_.rules, input);
    for (std::vector<BatchPtr>* batches : {&outcome.edits.rows.added, &outcome.changes}) {
      if (derived.fill) std::ranges::transform(*batches, batches->begin(), derived.fill);
    }
    input.stored = {};  // Writing needs memory of its own.
    for (const BatchPtr& rows : outcome.edits.rows.added)
      CheckNotNull(*rows, *write_.config().schema(), write_.definition().name);
    for (int set = 0; set < fold::kSetCount; ++set) {
      for (const BatchPtr& records : outcome.edits[set].added) writers_[set].Write(records);
      for (const int32_t position : outcome.edits[set].removed) {
        const RowAddress& address = input.addresses[set].at(position);
        result_.removed[set][address.file].Add(address.row);
      }
    }
    for (const BatchPtr& changes : outcome.changes) WriteChanges(changes);
    result_.counts += outcome.counts;
  }

  void WriteChanges(const BatchPtr& changes) {
    if (!changes_) {
      changes_.emplace(context_, write_.root(), WithChangeType(write_.config().physical_schema()),
                       delta::FileOptions{std::string(delta::kChangeDataFolder), number_, false,
                                          files_.sets.rows.format.codec});
    }
    changes_->Write(Conform(changes, WithChangeType(write_.config().schema())));
    changes_->EndRowGroup();
  }

  const CdcFiles& files_;
  const PreparedWrite& write_;
  const Context& context_;
  const SliceWork& work_;
  const int number_;
  fold::Sets<KeyedWriter> writers_;
  std::optional<delta::DataFileWriter> changes_;
  PartResult result_;
};

int64_t ForgetDeletesBeforeUs(const PreparedWrite& write, int64_t now_us) {
  const auto threshold_us = TombstoneThresholdUs(write.config().metadata().configuration);
  return threshold_us ? now_us - *threshold_us : INT64_MIN;
}

ArrayPtr ListedSnapshotVersions(const PreparedWrite& write) {
  arrow::ArrayVector versions;
  for (const std::string& text :
       ReadSeen(*write.context().storage, write.state_folder(), write.manifest.cdc->snapshot_versions))
    versions.push_back(FromIpcText(text)->column(0));
  return versions.empty() ? nullptr : fold::SortedDistinct(Unwrap(arrow::Concatenate(versions)));
}

}  // namespace

SliceInput ReadAllIn(const CdcFiles& files, const KeyRange& range, const BatchPtr& records) {
  SliceReader reader(files);
  reader.Find(range);
  SliceInput input = std::move(reader).Read(records);
  input.range = range;
  return input;
}

SliceInput ReadKeys(const CdcFiles& files, const std::vector<std::string_view>& keys) {
  SliceReader reader(files);
  reader.Find(keys);
  return std::move(reader).Read(nullptr);
}

std::vector<KeySample> StoredSamples(const CdcFiles& files) {
  std::vector<KeySample> samples;
  for (int set = 0; set < fold::kSetCount; ++set) {
    std::ranges::move(files.sets[set].Reader(files.write().context()).Samples(), std::back_inserter(samples));
  }
  return samples;
}

std::vector<KeyPart> PlanParts(const CdcFiles& files, std::vector<KeySample> samples, Reach reach,
                               int workers) {
  if (reach != Reach::kSortedKeys) std::ranges::move(StoredSamples(files), std::back_inserter(samples));
  if (samples.empty()) return {};
  return CutIntoParts(std::move(samples), Sizes(files.write().context()), workers);
}

void CompleteRules(CdcFiles& files, int64_t number_stride, SliceWork& work) {
  PreparedWrite& write = files.write();
  fold::Rules& rules = work.rules;
  if (work.needs_snapshot_versions) rules.snapshot_versions = ListedSnapshotVersions(write);
  rules.now_us = write.context().now_us();
  rules.forget_deletes_before_us = ForgetDeletesBeforeUs(write, rules.now_us);
  // A commit into an empty table only inserts, and then its data files are its change feed.
  rules.wants_changes = write.has_change_feed() && !files.sets.rows.files.empty();
  rules.take_numbers = [&write, number_stride, mutex = std::make_shared<std::mutex>()](int64_t count) {
    const std::lock_guard lock(*mutex);
    return write.manifest.identity.value().Take(count, number_stride);
  };
}

PartResult RunPart(const CdcFiles& files, const Sorter& sorter, const SliceWork& work, const KeyPart& part,
                   int64_t run, int number) {
  PartRunner runner(files, work, run, number);
  sorter.WillRead(part.front());
  for (size_t slice = 0; slice < part.size(); ++slice) {
    if (slice + 1 < part.size()) sorter.WillRead(part[slice + 1]);
    runner.RunSlice(sorter.Read(part[slice]), part[slice]);
  }
  return runner.Finish();
}

fold::Counts JoinParts(CdcFiles& files, std::vector<PartResult>& results) {
  fold::Counts counts;
  for (const PartResult& result : results) {
    counts += result.counts;
    if (result.changes) files.write().change_files.push_back(*result.changes);
  }
  for (int set = 0; set < fold::kSetCount; ++set) {
    RowsByFile removed;
    for (const PartResult& result : results) {
      for (const auto& [file, rows] : result.removed[set]) removed[file] |= rows;
    }
    files.Remove(files.sets[set], removed);
    for (PartResult& result : results) {
      if (result.added[set]) files.sets[set].files.push_back(std::move(*result.added[set]));
    }
  }
  files.Save();
  return counts;
}

fold::Counts RunSlices(CdcFiles& files, const Sorter& sorter, SliceWork work) {
  const Context& context = files.write().context();
  CompleteRules(files, 1, work);
  std::vector<KeySample> samples = sorter.Samples();
  std::ranges::move(work.more_samples, std::back_inserter(samples));
  const std::vector<KeyPart> parts = PlanParts(files, std::move(samples), work.reach, context.threads);
  const int64_t run = parts.empty() ? 0 : files.NewRun();
  std::vector<PartResult> results(parts.size());
  context.ParallelFor(parts.size(), [&](size_t part) {
    results[part] = RunPart(files, sorter, work, parts[part], run, static_cast<int>(part));
  });
  return JoinParts(files, results);
}

}  // namespace lakefold
