#include "lakefold/connect/mysql/binlog/row_images.h"

#include <fmt/core.h>
#include <unicode/ucnv.h>
#include <unicode/unistr.h>

#include <algorithm>

#include "lakefold/connect/mysql/binlog/stored_values.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold::mysql {
namespace {

// ICU knows most character sets by the server's names, but gives some of those another meaning.
std::string EncodingOf(const StoredColumn& column, const CharacterSets& character_sets) {
  static const std::map<std::string, std::string> renamed = {
      {"latin1", "windows-1252"}, {"latin7", "ISO-8859-13"}, {"ucs2", "UTF-16BE"},  {"utf16", "UTF-16BE"},
      {"utf32", "UTF-32BE"},      {"ujis", "EUC-JP"},        {"eucjpms", "EUC-JP"}, {"euckr", "windows-949"},
      {"macroman", "macintosh"},  {"hp8", "hp-roman8"}};
  if (column.collation == 0) return "";
  const auto known = character_sets.find(column.collation);
  if (known == character_sets.end()) Malformed(fmt::format("the unknown collation {}", column.collation));
  const std::string& name = known->second;
  if (name == "binary" || name == "ascii" || name.starts_with("utf8")) return "";
  std::string encoding = renamed.contains(name) ? renamed.at(name) : name;
  UErrorCode status = U_ZERO_ERROR;
  if (icu::LocalUConverterPointer(ucnv_open(encoding.c_str(), &status)).isValid()) return encoding;
  throw Error(kUnsupported,
              fmt::format("the column `{}` has the character set {}, which lakefold cannot read from the log",
                          column.name, name))
      .Help("convert it to utf8mb4, or leave it out with the option excludeColumns");
}

std::string ToUtf8(std::string_view text, const std::string& encoding) {
  std::string converted;
  return encoding.empty() || text.empty()
             ? std::string(text)
             : icu::UnicodeString(text.data(), static_cast<int32_t>(text.size()), encoding.c_str())
                   .toUTF8String(converted);
}

}  // namespace

RowImages::RowImages(TableMap map, std::vector<int> places, size_t width, const CharacterSets& character_sets)
    : map_(std::move(map)), places_(std::move(places)) {
  for (size_t i = 0; i < places_.size(); ++i)
    encodings_.push_back(places_[i] < 0 ? "" : EncodingOf(map_.columns[i], character_sets));
  for (Image* image : {&before_, &after_}) {
    image->cells.resize(width);
    image->rooms.resize(places_.size());
  }
}

void RowImages::Read(RowsKind kind, std::string_view rows,
                     const std::function<void(const WireRow*, WireRow*)>& take) {
  EventBytes body(rows);
  if (body.Packed() != places_.size()) Malformed("rows with other columns than their table");
  const bool has_before = kind != RowsKind::kInsert;
  const bool has_after = kind != RowsKind::kDelete;
  if (has_before) Start(body, before_);
  if (has_after) Start(body, after_);
  if (kind == RowsKind::kInsert && after_.present_count < places_.size()) lacks_values_ = true;
  if ((has_before ? before_ : after_).present_count == 0) return;
  while (!body.empty()) {
    if (has_before) ReadImage(body, before_);
    const bool has_edits = kind == RowsKind::kUpdateOfJsonParts && (body.Packed() & 1) != 0;
    if (has_after)
      ReadImage(body, after_,
                has_edits
                    ? body.Bitmap(std::ranges::count(map_.columns, StoredType::kJson, &StoredColumn::type))
                    : "");
    take(has_before ? &before_.cells : nullptr, has_after ? &after_.cells : nullptr);
  }
}

void RowImages::Start(EventBytes& body, Image& image) const {
  image.present = body.Bitmap(places_.size());
  image.present_count = 0;
  for (size_t i = 0; i < places_.size(); ++i) image.present_count += IsBitSet(image.present, i) ? 1 : 0;
}

void RowImages::ReadImage(EventBytes& body, Image& image, std::string_view edited_json) {
  const std::string_view nulls = body.Bitmap(image.present_count);
  for (size_t i = 0, present = 0, documents = 0; i < places_.size(); ++i) {
    const StoredColumn& column = map_.columns[i];
    const bool is_edited =
        column.type == StoredType::kJson && !edited_json.empty() && IsBitSet(edited_json, documents++);
    WireCell cell{WireCell::Kind::kNotSent};
    if (IsBitSet(image.present, i) && IsBitSet(nulls, present++)) {
      cell = {};
    } else if (IsBitSet(image.present, i) && is_edited) {
      body.Bytes(body.Number(std::min<uint64_t>(column.size, 4)));
      lacks_values_ = lacks_values_ || places_[i] >= 0;
    } else if (IsBitSet(image.present, i)) {
      cell = {WireCell::Kind::kText,
              TextOf(i, ReadStoredValue(body, column, image.rooms[i]), image.rooms[i])};
    }
    if (places_[i] >= 0) image.cells[places_[i]] = cell;
  }
}

// An ENUM counts its labels from 1, as 0 stands for an empty text.
std::string_view RowImages::TextOf(size_t index, std::string_view value, std::string& room) const {
  const StoredColumn& column = map_.columns[index];
  const std::string& encoding = encodings_[index];
  if (column.type != StoredType::kEnum && column.type != StoredType::kSet)
    return encoding.empty() ? value : room = ToUtf8(value, encoding);
  const uint64_t number = EventBytes(value).Number(value.size());
  if (column.type == StoredType::kEnum)
    return room = number == 0 || number > column.labels.size() ? ""
                                                               : ToUtf8(column.labels[number - 1], encoding);
  std::vector<std::string> members;
  for (size_t bit = 0; bit < std::min<size_t>(column.labels.size(), 64); ++bit) {
    if ((number >> bit & 1) != 0) members.push_back(ToUtf8(column.labels[bit], encoding));
  }
  return room = sql::Join(members, ",");
}

}  // namespace lakefold::mysql
