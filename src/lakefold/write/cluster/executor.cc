#include <arrow/record_batch.h>
#include <nlohmann/json.hpp>

#include "lakefold/base/batch_sizes.h"
#include "lakefold/fold/order/sort_keys.h"
#include "lakefold/keyed/keyed_writer.h"
#include "lakefold/write/cluster/cluster.h"
#include "lakefold/write/cluster/messages.h"
#include "lakefold/write/slices/cdc_plan.h"

namespace lakefold {
namespace {

// Each share numbers its events from a multiple of this, so that they arrive after those of the share before.
constexpr int64_t kMostEventsInShare = int64_t{1} << 40;
// The driver gets about so many keys of a share, to choose the parts' bounds by.
constexpr int64_t kSamplesOfShare = 128;

// Blocks are small, since one that crosses the bound between two parts is sent to both.
void EmitBlocks(const BatchPtr& sorted, const fold::Layout& layout, int64_t sample_rows, const Sizes& sizes,
                const BlockSink& emit, std::vector<KeySample>& samples) {
  const int64_t rows = sorted->num_rows();
  if (rows == 0) return;
  const fold::SortKeys keys(*sorted, layout.key_columns());
  const int64_t row_bytes = 1 + SizeInBytes(*sorted) / rows;
  const int64_t block_rows = 1 + std::min(sizes.block_bytes / row_bytes, sample_rows);
  for (int32_t first = 0; first < rows; first += static_cast<int32_t>(block_rows)) {
    const auto count = static_cast<int32_t>(std::min(block_rows, rows - first));
    emit(KeyToHex(keys[first]), KeyToHex(keys[first + count - 1]), sorted->Slice(first, count));
    if (samples.empty() || samples.back().rows >= sample_rows) samples.push_back({std::string(keys[first])});
    samples.back().rows += count;
    samples.back().bytes += count * row_bytes;
  }
}

// Tasks take turns at the identity column's numbers, so that they need not ask each other.
PartResult FoldPart(CdcFiles& files, const nlohmann::json& job, const KeyPart& part, int number,
                    const BlockSource& blocks) {
  PreparedWrite& write = files.write();
  const std::unique_ptr<CdcBatch> batch = BatchFromDescription(job.at("batch"));
  const Stream records =
      batch->Records(files.layout(), StreamOf(batch->events(), {}), write.definition().name, 0);
  const Sorter sorter(write.context(), blocks(records.schema), files.layout().key_columns());
  SliceWork work = batch->Work(files.layout(), write.manifest.cdc->whole);
  if (write.manifest.identity) write.manifest.identity->used += number;
  CompleteRules(files, job.at("tasks"), work);
  return RunPart(files, sorter, work, part, job.at("run"), number);
}

PartResult MergePart(const CdcFiles& files, const nlohmann::json& job, const KeyPart& part, int number) {
  const Context& context = files.write().context();
  const int set = job["merge"].at("set");
  const KeyedSet chosen = files.sets[set].Only(job["merge"].at("files"));
  KeyedWriter writer(context, chosen.format, job.at("run"), number);
  for (const KeyRange& range : part) {
    const KeyedReader reader = chosen.Reader(context);
    const BatchPtr records = reader.Read(reader.Find(range));
    writer.Write(Take(records, fold::StableOrder(fold::SortKeys(*records, chosen.format.keys))));
  }
  PartResult result;
  result.added[set] = writer.Close();
  return result;
}

}  // namespace

nlohmann::json ReadShare(const Context& context, const nlohmann::json& job, int number, const Stream& events,
                         const BlockSink& emit) {
  const PreparedWrite write = WriteFromDescription(context, job.at("table"));
  const fold::Layout layout = LayoutOf(*write.config().schema(), *write.manifest.cdc);
  const std::unique_ptr<CdcBatch> batch = BatchFromDescription(job.at("batch"));
  const Stream records = batch->Records(layout, events, write.definition().name, number * kMostEventsInShare);
  const Sorter sorter(context, records, layout.key_columns());
  std::vector<KeySample> samples;
  for (const KeyPart& part : CutIntoParts(sorter.Samples(), Sizes(context), 1)) {
    for (const KeyRange& range : part)
      EmitBlocks(sorter.ReadSorted(range), layout, sorter.rows() / kSamplesOfShare, Sizes(context), emit,
                 samples);
  }
  return {{"samples", samples}, {"findings", batch->findings}};
}

nlohmann::json RunPartTask(const Context& context, const nlohmann::json& job, const nlohmann::json& task,
                           int number, const BlockSource& blocks) {
  PreparedWrite write = WriteFromDescription(context, job.at("table"));
  CdcFiles files(write);
  nlohmann::json reply = {{"part", job.contains("merge") ? MergePart(files, job, task, number)
                                                         : FoldPart(files, job, task, number, blocks)}};
  if (const auto& identity = write.manifest.identity) reply["numbers_used"] = identity->used;
  reply["written"] = write.HandOver();
  return reply;
}

}  // namespace lakefold
