#include "lakefold/connect/files/unread_files.h"

#include <fmt/core.h>

#include "lakefold/base/text.h"
#include "lakefold/connect/errors.h"
#include "lakefold/connect/files/change_files.h"

namespace lakefold {
namespace {

using Likeness = FileMatch::Likeness;

// A file as a batch reads it, with the entries of the contents that it must still start with.
struct FileInBatch {
  InputFile file;
  std::vector<std::string> entries;
};

void CheckUnchanged(Storage& storage, const FileInBatch& read) {
  const std::optional<FileInfo> now = storage.Stat(read.file.path);
  if (!now || SeenContent::Of(read.file, {}).IsUntouchedIn(*now)) return;
  const auto is_start = [&](const std::string& entry) {
    return SeenContent::Parse(entry).IsStartOf(storage, *now);
  };
  if (now->identity != read.file.identity || !std::ranges::all_of(read.entries, is_start))
    throw Error(kStillWritten, fmt::format("{} was replaced while it was read", read.file.path));
}

}  // namespace

UnreadFiles::UnreadFiles(FileSet& set, std::vector<std::string> entries, Moves moves)
    : set_(set),
      entries_(std::move(entries)),
      seen_(SeenContents(entries_)),
      parts_(*set.context.storage, set.options, [&set](const InputFile& file) -> const FileFormat& {
        if (set.options->feed) return RecordFormatOf(*set.options->feed, *set.context.storage, file);
        return set.format != nullptr ? *set.format : FormatOfFiles({&file, 1});
      }) {
  const std::vector<FileMatch> matches = MatchFiles(*set.context.storage, set.listing, seen_, moves);
  std::vector<InputFile> listed = std::exchange(set.listing.files, {});
  for (size_t index = 0; index < listed.size(); ++index) Consider(std::move(listed[index]), matches[index]);
  if (set.options->is_series) return;
  for (const InputFile& file : set.listing.empty_files) {
    if (set.MustWaitFor(file)) set.being_written.push_back(file);
  }
}

void UnreadFiles::Consider(InputFile file, const FileMatch& match) {
  const FileReadOptions& options = *set_.options;
  const Likeness likeness = match.likeness;
  const bool goes_on = likeness == Likeness::kGrown && !options.is_series;
  if (likeness == Likeness::kTouched || (goes_on && match.earlier.name != file.name)) {
    SeenContent content = SeenContent::Of(file, match.earlier.digest, match.earlier.digest);
    content.size_bytes = match.earlier.size_bytes;
    content.is_last_record_taken_back = match.earlier.is_last_record_taken_back;
    new_entries_.push_back(content.ToEntry());
  }
  if (goes_on) return AddGrowth(file, match.earlier);
  if (likeness == Likeness::kCompressed && options.encoding.empty()) {
    continued_[file.name] = match.earlier.ToEntry();
    file.unread_from = match.earlier.size_bytes;
    return AddUnread(file, set_.MustWaitFor(file));
  }

  const bool is_as_read =
      likeness == Likeness::kSame || likeness == Likeness::kTouched ||
      (likeness == Likeness::kSameSize && (options.allow_overwrites != true || options.is_series));
  if (is_as_read || (likeness != Likeness::kNew && options.allow_overwrites == false)) {
    if (options.is_series) applied_.push_back(std::move(file));
  } else if (options.is_series) {
    set_.listing.files.push_back(std::move(file));  // ExportQueue decides which exports are whole.
  } else {
    ConsiderChanged(std::move(file), match);
  }
}

// An unfinished file that is shorter than what was read under its name may be a new copy of that very
// content.
void UnreadFiles::ConsiderChanged(InputFile file, const FileMatch& match) {
  const bool is_unfinished = set_.MustWaitFor(file);
  const bool is_unclear = match.likeness == Likeness::kOtherSize && set_.options->allow_overwrites != true;
  if (is_unfinished && (is_unclear || file.size_bytes < match.earlier.size_bytes)) {
    set_.being_written.push_back(std::move(file));
  } else if (is_unclear) {
    unclear_.push_back(std::move(file));
  } else {
    AddUnread(std::move(file), is_unfinished);
  }
}

void UnreadFiles::AddGrowth(const InputFile& file, const SeenContent& read) {
  const bool is_unfinished = set_.MustWaitFor(file);
  const size_t unread = set_.listing.files.size();
  FileParts::Growth growth;
  try {
    growth = parts_.After(read, file);
  } catch (const Error& error) {
    if (!is_unfinished || error.code() == kInternal) throw;
    return set_.being_written.push_back(file);  // Compressed text cannot be read before it has been closed.
  }
  continued_[file.name] = read.ToEntry();
  AddUnread(growth.rest, is_unfinished);
  // A change event that was cut short could not be decoded, and so was never taken.
  if (!growth.cut_record || set_.options->feed || set_.listing.files.size() == unread) return;
  SeenContent content = SeenContent::Of(*growth.cut_record, read.digest, read.digest);
  content.is_last_record_taken_back = true;
  cut_records_.entries.push_back(content.ToEntry());
  cut_records_.rests.push_back(set_.listing.files.back());
  cut_records_.cut.push_back(*std::move(growth.cut_record));
}

void UnreadFiles::AddUnread(InputFile file, bool is_unfinished) {
  if (!is_unfinished) return set_.listing.files.push_back(std::move(file));
  const std::optional<InputFile> lines =
      OncePerCut(set_.sharing.reader(), fmt::format("lines {} {}", set_.options->format, DescribePart(file)),
                 [&] { return parts_.WholeLinesOf(file); });
  if (lines) set_.listing.files.push_back(*lines);
  if (!lines || lines->size_bytes < file.size_bytes) set_.being_written.push_back(std::move(file));
}

void UnreadFiles::RefuseUnclearChanges() const {
  if (unclear_.empty()) return;
  const std::string others =
      unclear_.size() > 1 ? fmt::format(", and so did {}", CountOf(std::ssize(unclear_) - 1, "other file"))
                          : "";
  throw Error(kFileChanged, fmt::format("{} changed after it was read{}", unclear_.front().path, others))
      .Note("its content was not recorded, so nothing tells which of its records are new")
      .Help(
          "give new data a new name; allowOverwrites => true reads a changed file again, whole, and "
          "allowOverwrites => false passes over it");
}

void UnreadFiles::Remember(std::span<const InputFile> files, SourceBatch& batch) {
  const Context& context = set_.context;
  const auto read = std::make_shared<std::vector<FileInBatch>>(files.size());
  context.ParallelFor(files.size(), [&](size_t index) {
    const InputFile& file = files[index];
    const std::string digest = OncePerCut(set_.sharing.reader(), "digest " + DescribePart(file),
                                          [&] { return DigestOfFile(*context.storage, file); });
    const auto earlier = continued_.find(file.name);
    const bool has_grown = earlier != continued_.end();
    const std::string_view continues = has_grown ? SeenContent::Parse(earlier->second).digest : "";
    (*read)[index] = {file, {SeenContent::Of(file, digest, continues).ToEntry()}};
    if (has_grown) (*read)[index].entries.push_back(earlier->second);
  });
  batch.seen = std::exchange(new_entries_, {});
  for (const FileInBatch& file : *read) batch.seen.push_back(file.entries.front());
  batch.check_unchanged = [&context, read] {
    context.ParallelFor(read->size(),
                        [&](size_t index) { CheckUnchanged(*context.storage, (*read)[index]); });
  };
}

}  // namespace lakefold
