#include "lakefold/base/io/ipc_text.h"

#include <arrow/array/array_base.h>
#include <arrow/buffer.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <nlohmann/json.hpp>

#include "lakefold/base/base64.h"
#include "lakefold/base/error.h"

namespace lakefold {

std::string ToIpcText(const BatchPtr& rows) {
  const auto output = Unwrap(arrow::io::BufferOutputStream::Create());
  Check(arrow::ipc::WriteRecordBatchStream({rows}, arrow::ipc::IpcWriteOptions(), output.get()));
  return ToBase64(std::string_view(*Unwrap(output->Finish())));
}

BatchPtr FromIpcText(std::string_view text) {
  const auto input = std::make_shared<arrow::io::BufferReader>(arrow::Buffer::FromString(FromBase64(text)));
  BatchPtr rows = Unwrap(Unwrap(arrow::ipc::RecordBatchStreamReader::Open(input))->Next());
  if (!rows) throw Error(kInvalidData, "an Arrow stream is cut short");
  Check(rows->ValidateFull());
  return rows;
}

std::string ToIpcText(const ArrayPtr& values) {
  return ToIpcText(
      arrow::RecordBatch::Make(arrow::schema({{"value", values->type()}}), values->length(), {values}));
}

std::string ToIpcText(const SchemaPtr& schema) { return ToIpcText(Concatenate(schema, {})); }

ArrayPtr ValuesIn(const nlohmann::json& object, const char* name) {
  return object.contains(name) ? FromIpcText(object[name].get<std::string>())->column(0) : nullptr;
}

}  // namespace lakefold
