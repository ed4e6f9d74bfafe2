// Writes Parquet files as a target does, and reads random rows of them with the decoder in delta/pages. A
// whole file must give the rows that were written, and a damaged one valid Arrow data or an error. The files
// have no checksums, so that damage reaches the decoder.

#include <arrow/array.h>
#include <arrow/json/from_string.h>
#include <arrow/record_batch.h>
#include <fmt/core.h>

#include "lakefold/base/json_text.h"
#include "lakefold/base/types.h"
#include "lakefold/delta/data_file_writer.h"
#include "lakefold/delta/pages/sparse_file.h"
#include "lakefold/keyed/keyed_writer.h"
#include "lakefold/sql/syntax/parse.h"
#include "tests/fuzz/driver.h"

namespace lakefold::fuzz {
namespace {

constexpr int kRoundsForOneFile = 40;

std::string RandomTypeText(Random& random, int depth) {
  switch (depth == 0 ? 3 : random.Below(6)) {
    case 0:
      return fmt::format("ARRAY<{}>", RandomTypeText(random, depth - 1));
    case 1:
      return fmt::format("MAP<STRING, {}>", RandomTypeText(random, depth - 1));
    case 2: {
      const std::string first = RandomTypeText(random, depth - 1);
      return fmt::format("STRUCT<a: {}, b: {}>", first, RandomTypeText(random, depth - 1));
    }
    default:
      return random.Pick<std::string>({"BOOLEAN", "TINYINT", "SMALLINT", "INT", "BIGINT", "FLOAT", "DOUBLE",
                                       "STRING", "BINARY", "DATE", "TIMESTAMP", "DECIMAL(5, 0)",
                                       "DECIMAL(15, 0)", "DECIMAL(30, 0)"});
  }
}

// In the JSON that Arrow reads, where a struct is the array of its fields and a map that of its entries.
std::string RandomValue(Random& random, const arrow::Field& field) {
  const arrow::DataType& type = *field.type();
  if (field.nullable() && random.OneIn(5)) return "null";
  if (type.id() == arrow::Type::BOOL) return random.OneIn(2) ? "true" : "false";
  std::string text;
  if (type.num_fields() == 0) {
    text = std::to_string(static_cast<int>(random.Below(200)) - 100);
    return arrow::is_binary_like(type.id()) || arrow::is_decimal(type.id()) ? JsonString(text) : text;
  }
  const bool is_struct = type.id() == arrow::Type::STRUCT;
  const int count = is_struct ? type.num_fields() : static_cast<int>(random.Below(4));
  for (int index = 0; index < count; ++index)
    text += (index == 0 ? "" : ",") + RandomValue(random, *type.field(is_struct ? index : 0));
  return "[" + text + "]";
}

class PageFuzzer {
 public:
  explicit PageFuzzer(Random& random) : random_(random) {}

  void operator()() {
    const bool is_whole = rounds_++ % kRoundsForOneFile == 0;
    if (is_whole) WriteNewFile();
    storage_->Replace(path_, is_whole ? bytes_ : Damaged());
    std::vector<delta::RowRange> ranges;
    std::vector<int32_t> rows;
    for (int64_t begin = Length() - 1; begin < rows_->num_rows(); begin = ranges.back().end + Length()) {
      ranges.push_back({begin, std::min(begin + Length(), rows_->num_rows())});
      for (int64_t row = begin; row < ranges.back().end; ++row) rows.push_back(static_cast<int32_t>(row));
    }
    try {
      const BatchPtr read = delta::SparseFile(*storage_, path_).Read(rows_->schema(), ranges);
      Require(read->Validate().ok(), "the decoder gives valid Arrow data");
      Require(!is_whole || read->Equals(*Take(rows_, rows)), "the decoder gives the rows that were written");
      for (const ArrayPtr& column : read->columns()) Visit(*column);
    } catch (...) {
      if (is_whole) throw Error(kInternal, CurrentError().message());
      throw;
    }
  }

 private:
  int64_t Length() { return static_cast<int64_t>(1 + random_.Below(random_.OneIn(4) ? 60 : 4)); }

  // Follows every offset, so that the sanitizer sees one that leads outside its buffer.
  static void Visit(const arrow::Array& column) {
    std::string json;
    for (int64_t row = 0; row < column.length(); ++row) AppendJson(column, row, json);
  }

  void WriteNewFile() {
    const std::string columns = fmt::format("a {}, b INT", RandomTypeText(random_, 3));
    NoteInput(fmt::format("{}, with the columns {}", path_, columns));
    const SchemaPtr schema = sql::ParseSchema(sql::MakeSource("schema", columns));
    const FieldPtr row = arrow::field("row", arrow::struct_(schema->fields()), false);
    std::string json = RandomValue(random_, *row);
    for (size_t count = random_.Below(200); count > 0; --count) json += "," + RandomValue(random_, *row);
    rows_ = Unwrap(arrow::RecordBatch::FromStructArray(
        Unwrap(arrow::json::ArrayFromJSONString(row->type(), "[" + json + "]"))));

    delta::FileOptions options{.statistics = false,
                               .codec = random_.OneIn(8)   ? arrow::Compression::LZ4
                                        : random_.OneIn(3) ? arrow::Compression::SNAPPY
                                                           : arrow::Compression::UNCOMPRESSED,
                               .row_group_rows = 50 + 3 * Length(),
                               .has_restarts = true};
    options.tune = [&](parquet::WriterProperties::Builder& builder) {
      UseKeyedPages(*schema, 10 + Length(), builder);
      builder.disable_page_checksum();
      if (random_.OneIn(3)) builder.enable_dictionary();
    };
    const Context context{.storage = storage_.get()};
    delta::DataFileWriter writer(context, ScratchFile("written"), schema, options);
    writer.Write(rows_);
    const std::string written = JoinPath(ScratchFile("written"), writer.Close().path);
    bytes_ = storage_->Read(written);
    storage_->Remove(written);
  }

  std::string Damaged() {
    std::string bytes = bytes_;
    for (size_t count = 1 + random_.Below(3); count > 0; --count) {
      const size_t at = random_.Below(bytes.size());
      const std::string patch =
          random_.Pick<std::string>({{static_cast<char>(bytes[at] ^ (1 << random_.Below(8)))},
                                     {static_cast<char>(random_.Below(256))},
                                     {'\0'},
                                     "\xff\xff\xff\x7f",
                                     "\xfe\xff\xff\xff\x0f",
                                     bytes.substr(random_.Below(bytes.size()), 8)});
      bytes.replace(at, patch.size(), patch);
    }
    return bytes;
  }

  Random& random_;
  std::shared_ptr<Storage> storage_ = MakeLocalStorage();
  std::string path_ = ScratchFile("pages.parquet");
  int64_t rounds_ = 0;
  BatchPtr rows_;
  std::string bytes_;
};

}  // namespace
}  // namespace lakefold::fuzz

int main(int argc, char** argv) {
  return lakefold::fuzz::Run(argc, argv, [](auto& random) { return lakefold::fuzz::PageFuzzer(random); });
}
