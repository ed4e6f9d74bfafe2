#include "lakefold/delta/skipping.h"

#include <arrow/array.h>
#include <arrow/util/ubsan.h>
#include <nlohmann/json.hpp>
#include <parquet/metadata.h>
#include <parquet/page_index.h>
#include <parquet/statistics.h>

#include "lakefold/base/text.h"
#include "lakefold/base/time_text.h"
#include "lakefold/base/time_units.h"
#include "lakefold/delta/hybrid_calendar.h"
#include "lakefold/delta/pages/page_header.h"

namespace lakefold::delta {
namespace {

// Reads a value as the log spells it, in statistics or as a partition's.
std::optional<ComparedValue> LoggedValue(const arrow::DataType& type, const std::string& text) {
  if (type.id() == arrow::Type::STRING) return text;
  if (arrow::is_integer(type.id())) return ParseInteger(text);
  const std::optional<int64_t> time_us = arrow::is_temporal(type.id()) ? ParseTimestamp(text) : std::nullopt;
  return time_us && type.id() == arrow::Type::DATE32 ? *time_us / kDayUs : time_us;
}

// Writers cut the greatest time to milliseconds and the greatest text to a prefix, so both are raised.
ComparedValue RaisedPastCut(const arrow::DataType& type, ComparedValue greatest) {
  constexpr size_t kBytesNeverCut = 16;
  if (type.id() == arrow::Type::TIMESTAMP) return std::get<int64_t>(greatest) + 1000;
  if (type.id() == arrow::Type::STRING)
    return std::get<std::string>(greatest).substr(0, kBytesNeverCut) + '\xFF';
  return greatest;
}

ColumnBounds BoundsInLog(const nlohmann::json& statistics, const arrow::Field& field) {
  const auto entry = [&](const char* section) {
    const auto values = statistics.find(section);
    return values != statistics.end() && values->contains(field.name()) ? (*values)[field.name()]
                                                                        : nlohmann::json();
  };
  const auto value = [&](const nlohmann::json& json) {
    return json.is_string() ? LoggedValue(*field.type(), json)
           : json.is_number_integer() && arrow::is_integer(field.type()->id())
               ? LoggedValue(*field.type(), json.dump())
               : std::nullopt;
  };
  ColumnBounds bounds{value(entry("minValues")), value(entry("maxValues")), entry("nullCount") != 0};
  if (bounds.greatest) bounds.greatest = RaisedPastCut(*field.type(), *bounds.greatest);
  return bounds;
}

// A timestamp's partition value is in its writer's time zone, which the log does not name.
ColumnBounds BoundsOfPartition(const std::string& text, const arrow::DataType& type) {
  if (type.id() == arrow::Type::TIMESTAMP) return {};
  return {LoggedValue(type, text), LoggedValue(type, text), text.empty(), !text.empty()};
}

std::optional<ComparedValue> StoredValue(parquet::Type::type type, const std::string& bytes) {
  const auto* const data = reinterpret_cast<const uint8_t*>(bytes.data());
  if (type == parquet::Type::INT32 && bytes.size() == sizeof(int32_t))
    return arrow::util::SafeLoadAs<int32_t>(data);
  if (type == parquet::Type::INT64 && bytes.size() == sizeof(int64_t))
    return arrow::util::SafeLoadAs<int64_t>(data);
  return type == parquet::Type::BYTE_ARRAY ? std::optional<ComparedValue>(bytes) : std::nullopt;
}

// Returns the bounds of each page of a column chunk by its first row. A chunk without an index is one page.
std::map<int64_t, ColumnBounds> BoundsOfPages(arrow::io::RandomAccessFile& file,
                                              const parquet::FileMetaData& footer, int row_group, int leaf) {
  const auto group = footer.RowGroup(row_group);
  const auto chunk = group->ColumnChunk(leaf);
  const auto bounds_at = chunk->GetColumnIndexLocation();
  const auto offsets_at = chunk->GetOffsetIndexLocation();
  if (!bounds_at || !offsets_at) return {{0, {}}};
  const BufferPtr stored = Unwrap(file.ReadAt(bounds_at->offset, bounds_at->length));
  const auto index = parquet::ColumnIndex::Make(*footer.schema()->Column(leaf), stored->data(),
                                                stored->size(), parquet::default_reader_properties());
  const auto pages =
      ParseOffsetIndex(std::string_view(*Unwrap(file.ReadAt(offsets_at->offset, offsets_at->length))));
  std::map<int64_t, ColumnBounds> bounds{{0, {}}};
  for (size_t page = 0; page < pages.size(); ++page) {
    bounds[std::clamp<int64_t>(pages[page].first_row_index, 0, group->num_rows() - 1)] = {
        StoredValue(chunk->type(), index->encoded_min_values().at(page)),
        StoredValue(chunk->type(), index->encoded_max_values().at(page)),
        !index->has_null_counts() || index->null_counts().at(page) > 0, !index->null_pages().at(page)};
  }
  return bounds;
}

}  // namespace

Skipping::Skipping(const TableConfig& config, RowCondition condition)
    : condition_(std::move(condition)), maps_by_id_(config.column_mapping() == "id") {
  for (const std::string& name : condition_.Columns())
    physical_[name] = config.physical_schema()->field(config.schema()->GetFieldIndex(name));
}

bool Skipping::MayHold(const AddFile& file) const {
  const auto statistics = nlohmann::json::parse(file.stats, nullptr, /*allow_exceptions=*/false);
  return condition_.MayHold([&](const std::string& column) {
    const arrow::Field& field = *physical_.at(column);
    const auto partition = file.partition_values.find(field.name());
    return partition != file.partition_values.end() ? BoundsOfPartition(partition->second, *field.type())
                                                    : BoundsInLog(statistics, field);
  });
}

int Skipping::LeafOf(const ParquetFile& file, const std::string& column) const {
  const arrow::Field& wanted = *physical_.at(column);
  const FieldPtr found = file.schema()->GetFieldByName(wanted.name());
  if (!found || maps_by_id_ || found->type()->num_fields() > 0 || HybridCalendar(*file.metadata()).is_used())
    return -1;
  const bool are_integers =
      arrow::is_signed_integer(found->type()->id()) && arrow::is_signed_integer(wanted.type()->id());
  const parquet::SchemaDescriptor& leaves = *file.metadata()->schema();
  const int position = file.schema()->GetFieldIndex(wanted.name());
  return are_integers || found->type()->Equals(wanted.type())
             ? leaves.ColumnIndex(*leaves.group_node()->field(position))
             : -1;
}

bool Skipping::MayHold(const ParquetFile& file, int row_group) const {
  const auto group = file.metadata()->RowGroup(row_group);
  return condition_.MayHold([&](const std::string& column) -> ColumnBounds {
    const int leaf = LeafOf(file, column);
    const auto statistics = leaf < 0 ? nullptr : group->ColumnChunk(leaf)->statistics();
    if (!statistics) return {};
    const int64_t nulls = statistics->HasNullCount() ? statistics->null_count() : -1;
    ColumnBounds bounds{.may_have_null = nulls != 0, .may_have_value = nulls < group->num_rows()};
    if (statistics->HasMinMax()) {
      bounds.least = StoredValue(statistics->physical_type(), statistics->EncodeMin());
      bounds.greatest = StoredValue(statistics->physical_type(), statistics->EncodeMax());
    }
    return bounds;
  });
}

// Columns may end their pages at different rows, so each stretch between two such rows is judged by itself.
std::vector<RowRange> Skipping::RowsInQuestion(Storage& storage, const ParquetFile& file,
                                               int row_group) const {
  const auto input = storage.Open(file.path());
  std::map<std::string, std::map<int64_t, ColumnBounds>> pages;
  std::set<int64_t> borders = {0, file.metadata()->RowGroup(row_group)->num_rows()};
  for (const auto& [column, field] : physical_) {
    const int leaf = LeafOf(file, column);
    pages[column] = leaf < 0 ? std::map<int64_t, ColumnBounds>{{0, {}}}
                             : BoundsOfPages(*input, *file.metadata(), row_group, leaf);
    for (const auto& [first_row, bounds] : pages[column]) borders.insert(first_row);
  }
  std::vector<RowRange> ranges;
  const int64_t offset = file.FirstRow(row_group);
  for (auto begin = borders.begin(), end = std::next(begin); end != borders.end(); begin = end++) {
    if (condition_.MayHold(
            [&](const std::string& column) { return std::prev(pages[column].upper_bound(*begin))->second; }))
      ranges.push_back({offset + *begin, offset + *end});
  }
  return ranges;
}

}  // namespace lakefold::delta
