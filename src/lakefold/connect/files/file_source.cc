#include "lakefold/connect/files/file_source.h"

#include <fmt/core.h>

#include "lakefold/connect/errors.h"
#include "lakefold/connect/files/export_queue.h"
#include "lakefold/connect/files/file_set.h"
#include "lakefold/connect/files/file_share.h"
#include "lakefold/connect/files/file_stream.h"
#include "lakefold/connect/files/seen_files.h"

namespace lakefold {
namespace {

// Reads all files as one batch. No file is opened until the schema or the rows are asked for.
class AllFiles final : public FileSource {
 public:
  AllFiles(const Context& context, const FileRead& read) : FileSource(context, read) {
    if (!set().listing.found) throw Error(kPathNotFound, MissingPath(read));
    set().reads_all = true;
    if (set().options->is_series && !set().listing.files.empty()) {
      std::optional<Export> newest = ExportQueue(*context.storage, set().listing, {}, {}).TakeNewestWhole();
      if (!newest)
        throw Error(kStillWritten, fmt::format("every export at {} is still being written", read.path));
      set().listing.files = std::move(newest->files);
      set().listing.empty_files.clear();
    }
  }

  std::optional<SourceBatch> Next() override {
    if (std::exchange(done_, true)) return std::nullopt;
    SourceBatch batch = BatchOf(set().listing.files);
    if (set().options->feed)
      AddLastRows(batch, EventDecoder(*set().Table().options->feed).TakeSnapshotEnds());
    std::string entries;
    for (const InputFile& file : set().listing.files) {
      batch.seen.push_back(SeenContent::Of(file, {}).ToEntry());
      entries.append(DescribePart(file)).push_back('\0');
    }
    batch.end = Fingerprint(entries);
    return batch;
  }

 private:
  bool done_ = false;
};

}  // namespace

std::unique_ptr<Source> OpenFiles(const Context& context, const FileRead& read,
                                  const std::optional<StreamStart>& start) {
  if (start && start->share) return OpenFileShare(context, read, *start->share);
  if (start) return OpenFileStream(context, read, *start);
  return std::make_unique<AllFiles>(context, read);
}

}  // namespace lakefold
