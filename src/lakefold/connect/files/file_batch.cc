#include "lakefold/connect/files/file_batch.h"

#include <arrow/array.h>
#include <arrow/array/builder_base.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <fmt/core.h>

#include "lakefold/base/batch_sizes.h"
#include "lakefold/base/field_index.h"
#include "lakefold/base/types.h"
#include "lakefold/connect/files/change_files.h"
#include "lakefold/connect/files/file_share.h"
#include "lakefold/formats/errors.h"
#include "lakefold/formats/exact_times.h"
#include "lakefold/formats/row_builder.h"

namespace lakefold {
namespace {

using ScalarPtr = std::shared_ptr<arrow::Scalar>;

// Smaller batches are joined, as everything downstream pays for each.
constexpr int64_t kSmallBatchRows = 8 << 10;
constexpr int64_t kSmallBatchBytes = 1 << 20;

ScalarPtr MetadataOf(const InputFile& file) {
  if (!IsUtf8(file.name))
    throw Error(kInvalidData, fmt::format("the name of {} is not valid UTF-8", file.path));
  return std::make_shared<arrow::StructScalar>(
      arrow::ScalarVector{arrow::MakeScalar(file.name), arrow::MakeScalar(std::string(FileName(file.name))),
                          arrow::MakeScalar(file.size_bytes), arrow::MakeScalar(int64_t{0}),
                          arrow::MakeScalar(file.size_bytes),
                          std::make_shared<arrow::TimestampScalar>(file.modified_us, TimestampType())},
      MetadataField()->type());
}

ScalarPtr PartitionValue(const FileTask& task, const std::string& text, const arrow::Field& field) {
  const InputFile& file = task.file;
  const Typing typing = task.options->TypingOf(field.name());
  const auto builder = Unwrap(arrow::MakeBuilder(field.type()));
  if (!IsUtf8(text) || (IsKey(typing) && OutgrowsType(text, *field.type(), typing)) ||
      !AppendText(text, *field.type(), {}, *builder)) {
    throw Error(kMalformedRecord,
                fmt::format("{}: the folder's value '{}' does not fit `{}`, which is {}", file.path,
                            Excerpt(text), field.name(), TypeName(*field.type())))
        .Help("give the column another type in schemaHints or the schema");
  }
  return Unwrap(Unwrap(builder->Finish())->GetScalar(0));
}

// Returns for each wanted column the value that it has throughout the file, or null if it has no such value.
std::vector<ScalarPtr> ConstantsOf(const FileTask& task) {
  const arrow::FieldVector& wanted = task.wanted->fields();
  std::vector<ScalarPtr> constants(wanted.size());
  for (const auto& [name, text] : task.file.partition) {
    const auto index = FindField(wanted, name);
    if (index && !text.empty()) constants[*index] = PartitionValue(task, text, *wanted[*index]);
  }
  for (size_t index = 0; index < wanted.size(); ++index) {
    if (wanted[index] == MetadataField()) constants[index] = MetadataOf(task.file);
  }
  return constants;
}

// Fills in `_metadata` and the partition columns, unless the file has its own values for them.
Stream Completed(Stream rows, const FileTask& task) {
  return Transform(std::move(rows), task.wanted,
                   [wanted = task.wanted, constants = ConstantsOf(task)](const BatchPtr& batch) {
                     arrow::ArrayVector columns = Conform(batch, wanted)->columns();
                     for (size_t index = 0; index < columns.size(); ++index) {
                       if (!constants[index] || columns[index]->null_count() < batch->num_rows()) continue;
                       columns[index] =
                           Unwrap(arrow::MakeArrayFromScalar(*constants[index], batch->num_rows()));
                     }
                     return arrow::RecordBatch::Make(wanted, batch->num_rows(), std::move(columns));
                   });
}

Stream JoinSmallBatches(const Stream& input) {
  return {input.schema, [input]() -> BatchPtr {
            std::vector<BatchPtr> batches;
            for (int64_t rows = 0, bytes = 0; rows < kSmallBatchRows && bytes < kSmallBatchBytes;) {
              const BatchPtr batch = input.next();
              if (!batch) break;
              batches.push_back(batch);
              rows += batch->num_rows();
              bytes += SizeInBytes(*batch);
            }
            return batches.empty() ? nullptr : Concatenate(input.schema, batches);
          }};
}

SchemaPtr Chosen(const arrow::Schema& all, const std::vector<std::string>& names) {
  const FieldIndex known(all.fields());
  arrow::FieldVector fields;
  for (const std::string& name : names) {
    const auto index = known.Find(name);
    const FieldPtr& hidden = name == kExactTimeColumn ? ExactTimeField() : MetadataField();
    Require(index || name == hidden->name(), "a source is asked for its own columns");
    fields.push_back(index ? all.field(*index) : hidden);
  }
  return arrow::schema(fields);
}

// Holds the tally of a batch's latest reading, which other threads may ask for.
class LatestTally {
 public:
  void Set(std::shared_ptr<const Tally> tally) {
    const std::lock_guard lock(mutex_);
    tally_ = std::move(tally);
  }
  std::shared_ptr<const Tally> Get() {
    const std::lock_guard lock(mutex_);
    return tally_;
  }

 private:
  std::mutex mutex_;
  std::shared_ptr<const Tally> tally_ = std::make_shared<Tally>();
};

// `task` is a template, whose `file` is set to each of `files` in turn.
Stream ReadFiles(const FileTable& table, FileTask task, const std::vector<InputFile>& files, int threads,
                 Reader* reader) {
  std::vector<Piece> pieces;
  for (const InputFile& file : files) {
    task.file = file;
    const size_t first = pieces.size();
    table.format ? table.format->add_pieces(task, pieces)
                 : AddChangePieces(*table.options->feed, task, reader, pieces);
    for (Piece& piece : std::span(pieces).subspan(first)) {
      piece = [read = std::move(piece), task] {
        ++task.tally->pieces_started;
        return Completed(read(), task);
      };
    }
  }
  task.tally->pieces = std::ssize(pieces);
  return JoinSmallBatches(ReadAhead(task.wanted, std::move(pieces), threads));
}

}  // namespace

const FieldPtr& MetadataField() {
  static const FieldPtr field = arrow::field(
      "_metadata",
      arrow::struct_({arrow::field("file_path", arrow::utf8()), arrow::field("file_name", arrow::utf8()),
                      arrow::field("file_size", arrow::int64()),
                      arrow::field("file_block_start", arrow::int64()),
                      arrow::field("file_block_length", arrow::int64()),
                      arrow::field("file_modification_time", TimestampType())}));
  return field;
}

SchemaPtr FileTable::Columns() const { return WithRescueColumns(*columns, *options); }

SchemaPtr FileTable::HiddenColumns() const {
  const bool shadowed = FindField(columns->fields(), MetadataField()->name()).has_value();
  arrow::FieldVector hidden = shadowed ? arrow::FieldVector() : arrow::FieldVector{MetadataField()};
  if (FindSequenceOfTimes(*columns, *options)) hidden.push_back(ExactTimeField());
  return arrow::schema(hidden);
}

SourceBatch BatchOfFiles(const Context& context, std::function<FileTable()> table,
                         std::vector<InputFile> files, const FileSharing& sharing) {
  const auto latest = std::make_shared<LatestTally>();
  SourceBatch batch{.new_files = std::ssize(files)};

  const auto listed = std::make_shared<const std::vector<InputFile>>(std::move(files));
  batch.share_out = [table, listed](int slots) { return ShareOutFiles(table(), *listed, slots); };
  batch.open = [&context, table = std::move(table), latest, listed,
                sharing](const std::vector<std::string>& names) {
    const FileTable known = table();
    const SchemaPtr wanted = Chosen(*known.Columns(), names);
    const FileTask task{context.storage, known.options, {}, known.columns, wanted, std::make_shared<Tally>()};
    const auto read = [&] { return ReadFiles(known, task, *listed, context.threads, sharing.reader()); };
    latest->Set(task.tally);
    if (!sharing.has_twins()) return read();
    const std::string what =
        fmt::format("rows {} of {} after {}", wanted->ToString(), known.columns->ToString(),
                    known.options->feed ? known.options->feed->state().dump() : "");
    const auto [rows, tally] = sharing.OnceForTwins(
        what, *listed, [&] { return std::pair(SharedRows(*sharing.reader(), read()), task.tally); });
    latest->Set(tally);
    return rows.Read();
  };
  batch.fraction_read = [latest] {
    const std::shared_ptr<const Tally> tally = latest->Get();
    return static_cast<double>(tally->pieces_started) / std::max<int64_t>(tally->pieces, 1);
  };
  batch.warnings = [latest, storage = context.storage] { return latest->Get()->Warnings(*storage); };
  return batch;
}

}  // namespace lakefold
