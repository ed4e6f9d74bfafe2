#include "lakefold/connect/files/file_parts.h"

#include <arrow/type.h>

#include "lakefold/formats/text_input.h"

namespace lakefold {

WholeRecords FileParts::FindWhole(const InputFile& file) const {
  const SchemaPtr columns = options_->schema ? options_->schema : arrow::schema(arrow::FieldVector());
  return format_of_(file).find_whole_records(
      {&storage_, options_, file, columns, columns, std::make_shared<Tally>()});
}

FileParts::Growth FileParts::After(const SeenContent& read, const InputFile& file) const {
  Growth growth{file};
  if (format_of_(file).grows_by_blocks) growth.rest.unread_from = read.size_bytes;
  if (format_of_(file).find_whole_records == nullptr) return growth;
  InputFile old = file;
  old.size_bytes = read.size_bytes;
  old.modified_us = read.modified_us;
  TextInput old_text(storage_, old, options_->encoding);
  old_text.SkipTo(INT64_MAX);
  const int64_t old_end = old_text.position();

  TextInput text(storage_, file, options_->encoding);
  text.SkipTo(old_end - 1);
  const bool had_line_feed = text.PeekLine().starts_with('\n');
  text.SkipTo(old_end);
  growth.rest.unread_from = old_end;
  if (had_line_feed) return growth;

  // If a line end comes next, the last record was whole after all.
  const std::string_view next = text.PeekLine();
  if (!read.is_last_record_taken_back && (next.starts_with('\n') || next.starts_with("\r\n"))) {
    growth.rest.unread_from += std::ssize(next);
    return growth;
  }
  const WholeRecords whole = FindWhole(old);
  if (!whole.has_cut_record && whole.end > 0) return growth;
  growth.rest.unread_from = old.unread_from = whole.end;
  if (whole.has_cut_record && !read.is_last_record_taken_back) growth.cut_record = std::move(old);
  return growth;
}

// The text may end anywhere, so whatever is wrong with it now is no fault yet.
std::optional<InputFile> FileParts::WholeLinesOf(InputFile file) const try {
  if (format_of_(file).find_whole_records == nullptr ||
      !TextInput(storage_, file, options_->encoding).is_plain())
    return std::nullopt;
  const WholeRecords whole = FindWhole(file);
  if (!whole.are_lines || whole.end <= file.unread_from) return std::nullopt;
  file.size_bytes = whole.end;
  return file;
} catch (const Error& error) {
  if (error.code() == kInternal || error.code() == kIoError) throw;
  return std::nullopt;
}

}  // namespace lakefold
