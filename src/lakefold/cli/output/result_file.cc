#include "lakefold/cli/output/result_file.h"

#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <fmt/core.h>

#include <filesystem>

#include "lakefold/base/text.h"
#include "lakefold/base/types.h"
#include "lakefold/base/uuid.h"
#include "lakefold/base/variant.h"
#include "lakefold/cli/output/rows.h"
#include "lakefold/cli/output/terminal.h"
#include "lakefold/delta/data_file_writer.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold::cli {
namespace {

// These two return the path of the file that they write in `folder`.
std::string WriteParquetIn(const Context& context, const std::string& folder, const Stream& rows) {
  arrow::FieldVector fields;
  for (const FieldPtr& field : rows.schema->fields()) {
    if (FindField(fields, field->name()))
      throw Error(kInvalidStatement, fmt::format("the result has two columns `{}`", field->name()))
          .Help("rename one with AS");
    fields.push_back(field->WithType(WithVariantsAsText(field->type())));
  }
  const SchemaPtr schema = arrow::schema(fields);
  delta::DataFileWriter writer(context, folder, schema, {.statistics = false});
  while (const BatchPtr batch = rows.next()) writer.Write(Conform(batch, schema));
  return JoinPath(folder, writer.Close().path);
}

std::string WriteTextIn(const Context& context, const std::string& folder, const Stream& rows,
                        OutputFormat format) {
  std::string path = JoinPath(folder, "rows");
  const std::shared_ptr<arrow::io::OutputStream> file = context.storage->Create(path);
  WriteRowsAsText(rows, format, [&](std::string_view text) { Check(file->Write(text)); });
  Check(file->Close());
  return path;
}

}  // namespace

// The file is made in a hidden folder, which a stream that reads its neighbours passes over.
void WriteResultFile(const Workspace& workspace, const std::string& path, const Stream& rows) {
  namespace fs = std::filesystem;
  const std::string ending = ToLower(fs::path(path).extension().string());
  if (!sql::IsOneOf(ending, ".parquet .csv .json .jsonl .ndjson"))
    throw Error(kUnsupported, fmt::format("the name {} does not tell a format", path))
        .Help("end it with .parquet, .csv or .json");
  if (path.find("://") != std::string::npos)
    throw Error(kUnsupported, "a result can be written only to a file on this machine");
  if (path.starts_with("~/"))
    throw Error(kUnsupported, "only a shell knows what ~ means").Help("write the whole path");
  if (RealPath(path).starts_with(RealPath(workspace.catalog.warehouse()) + '/'))
    throw Error(kNotOwned, fmt::format("{} is inside the warehouse", path)).Help("choose another folder");

  const std::string folder = fs::path(path).replace_filename("." + Uuid::Random().ToString()).string();
  const std::shared_ptr<void> removal(nullptr, [&](void*) {
    std::error_code ignored;
    fs::remove_all(folder, ignored);
  });
  int64_t count = 0;
  const Stream counted = Transform(rows, rows.schema, [&](const BatchPtr& batch) {
    count += batch->num_rows();
    return batch;
  });
  const std::string written = ending == ".parquet"
                                  ? WriteParquetIn(workspace.context, folder, counted)
                                  : WriteTextIn(workspace.context, folder, counted,
                                                ending == ".csv" ? OutputFormat::kCsv : OutputFormat::kJson);
  std::error_code failure;
  fs::rename(written, path, failure);
  if (failure) throw Error(kIoError, fmt::format("cannot write {}: {}", path, failure.message()));
  if (!MessagesGoToProgram()) WriteMessage(fmt::format("Wrote {} to {}\n", CountOf(count, "row"), path));
}

}  // namespace lakefold::cli
