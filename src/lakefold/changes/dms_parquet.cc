// Each row of a Parquet file takes the way of JSON, as do the events of the other formats.

#include <arrow/api.h>

#include "lakefold/base/json_text.h"
#include "lakefold/base/stream.h"
#include "lakefold/changes/dms_records.h"
#include "lakefold/formats/errors.h"

namespace lakefold {
namespace {

class DmsParquet final : public DmsRecords {
 public:
  DmsParquet(FileTask task, const FeedOptions& options) : path_(task.file.path) {
    auto plain = std::make_shared<ReaderOptions>();
    plain->keys = options.keys;
    task.options = std::move(plain);
    task.tally = std::make_shared<Tally>();
    task.columns = task.wanted = arrow::schema(arrow::FieldVector());
    const TypePtr row = kParquetFormat.infer(task);
    task.columns = task.wanted = arrow::schema(row->fields());
    kParquetFormat.add_pieces(task, pieces_);
    WireType type{.type = row};
    for (const FieldPtr& field : row->fields()) type.parts.push_back({field->name(), field->type()});
    row_type_ = std::make_shared<const WireType>(std::move(type));
  }

  bool Next() override {
    while (!batch_ || next_in_batch_ == batch_->length()) {
      const BatchPtr rows = piece_.next ? piece_.next() : nullptr;
      if (!rows && next_piece_ == pieces_.size()) return false;
      if (!rows) piece_ = pieces_[next_piece_++]();
      batch_ = rows ? Unwrap(rows->ToStructArray()) : nullptr;
      next_in_batch_ = 0;
    }
    ++next_in_batch_;
    ++rows_;
    return true;
  }

  const JsonNode& Read() override {
    json_.clear();
    AppendJson(*batch_, next_in_batch_ - 1, json_, NullFields::kKeep);
    const size_t length = json_.size();
    const std::string_view problem =
        tape_.Parse(std::string_view(json_.append(TextInput::kPaddingBytes, ' ')).substr(0, length));
    if (!problem.empty()) throw Error(kMalformedRecord, std::string(problem));
    return tape_.root();
  }

  int64_t number() const override { return rows_; }
  FilePlace place() override { return {path_, rows_, 0, "row"}; }
  std::shared_ptr<const WireType> row_type() const override { return row_type_; }

 private:
  const std::string path_;
  std::shared_ptr<const WireType> row_type_;
  std::vector<Piece> pieces_;
  size_t next_piece_ = 0;
  Stream piece_;
  ArrayPtr batch_;
  int64_t next_in_batch_ = 0;
  int64_t rows_ = 0;
  std::string json_;
  JsonTape tape_;
};

}  // namespace

std::unique_ptr<DmsRecords> OpenDmsParquet(const FileTask& task, const FeedOptions& options) {
  return std::make_unique<DmsParquet>(task, options);
}

}  // namespace lakefold
