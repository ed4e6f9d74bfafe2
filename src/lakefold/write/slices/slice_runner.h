#pragma once

#include <functional>
#include <vector>

#include "lakefold/keyed/sorter.h"
#include "lakefold/write/slices/cdc_files.h"

namespace lakefold {

// What one slice has to work on.
struct SliceInput {
  KeyRange range;    // It is set only if the slice has all keys in it.
  BatchPtr records;  // The sorter's records in the slice's range of keys.
  fold::Sets<BatchPtr> stored;
  fold::Sets<std::vector<RowAddress>> addresses;  // Where each record of `stored` lies.
};

using SliceFold = std::function<fold::FoldResult(const fold::Rules&, const SliceInput&)>;

// Says for which keys the stored records are read and given to a slice's fold.
enum class Reach {
  kSortedKeys,   // The keys in the sorter.
  kAllKeys,      // All keys in the slice's range.
  kDifferences,  // The keys of the records that SliceWork::differences gives.
};

struct SliceWork {
  Reach reach = Reach::kSortedKeys;
  fold::Rules rules;
  SliceFold fold;
  // This makes the records to fold from the sorter's records and all stored rows of a range.
  std::function<BatchPtr(const BatchPtr& records, const BatchPtr& rows, fold::Counts& counts)> differences;
  bool needs_snapshot_versions = false;  // Whether `rules` must get those of the table.
  std::vector<KeySample> more_samples;   // These tell of records that the fold reads by itself.
  // Whether the records are events, for which a long history need only be read near them (near_versions.h).
  bool reaches_near_versions = false;
};

// Cuts the key space into slices, folds each on any thread, and writes what it adds. Then it takes out what
// the slices removed, and saves `files` to their write. Every file must have an order, and `sorter` must have
// the key columns where the layout has them.
fold::Counts RunSlices(CdcFiles& files, const Sorter& sorter, SliceWork work);

// What one part, which is a series of adjacent slices, adds to the write.
struct PartResult {
  fold::Sets<std::optional<KeyedFile>> added;
  fold::Sets<RowsByFile> removed;
  std::optional<delta::CdcFile> changes;
  fold::Counts counts;
};

// These four are the steps of RunSlices(). RunPart() may run on any machine.
std::vector<KeyPart> PlanParts(const CdcFiles& files, std::vector<KeySample> samples, Reach reach,
                               int workers);
void CompleteRules(CdcFiles& files, int64_t number_stride, SliceWork& work);
PartResult RunPart(const CdcFiles& files, const Sorter& sorter, const SliceWork& work, const KeyPart& part,
                   int64_t run, int number);
fold::Counts JoinParts(CdcFiles& files, std::vector<PartResult>& results);

// Reads every stored record of the keys in `range`.
SliceInput ReadAllIn(const CdcFiles& files, const KeyRange& range, const BatchPtr& records = nullptr);
// Reads every stored record of `keys`, which must ascend.
SliceInput ReadKeys(const CdcFiles& files, const std::vector<std::string_view>& keys);
// Samples the keys of all three sets.
std::vector<KeySample> StoredSamples(const CdcFiles& files);

}  // namespace lakefold
