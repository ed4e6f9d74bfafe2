#include "lakefold/cli/output/rows.h"

#include <arrow/array/array_base.h>
#include <arrow/io/stdio.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <fmt/core.h>

#include <algorithm>
#include <iostream>
#include <set>

#include "lakefold/base/error.h"
#include "lakefold/base/json_text.h"
#include "lakefold/base/text.h"
#include "lakefold/base/types.h"
#include "lakefold/base/variant.h"
#include "lakefold/cli/output/terminal.h"

namespace lakefold::cli {
namespace {

using Columns = arrow::ArrayVector;

using TextSink = std::function<void(std::string_view)>;

// Calls `append(columns, row, text)` for each row, and has `write` print the text after each batch.
template <typename AppendRow>
void PrintEach(const Stream& rows, std::string text, const TextSink& write, const AppendRow& append) {
  while (const BatchPtr batch = rows.next()) {
    const Columns& columns = batch->columns();
    for (int64_t row = 0; row < batch->num_rows(); ++row) append(columns, row, text);
    write(std::exchange(text, {}));
  }
  write(text);
}

// A repeated name gets a number, as readers of JSON would keep only one of the values.
std::vector<std::string> JsonKeys(const std::vector<std::string>& names) {
  std::set<std::string> taken(names.begin(), names.end());
  std::set<std::string> seen;
  std::vector<std::string> keys;
  for (const std::string& name : names) {
    std::string key = name;
    if (!seen.insert(name).second) {
      for (int number = 2; !taken.insert(key).second; ++number) key = fmt::format("{}_{}", name, number);
    }
    keys.push_back(fmt::format("{}{}:", keys.empty() ? "" : ",", JsonString(key)));
  }
  return keys;
}

void PrintJson(const Stream& rows, const TextSink& write) {
  const std::vector<std::string> keys = JsonKeys(rows.schema->field_names());
  PrintEach(rows, {}, write, [&](const Columns& columns, int64_t row, std::string& text) {
    text += '{';
    for (size_t i = 0; i < columns.size(); ++i)
      AppendJson(*columns[i], row, text += keys[i], NullFields::kKeep);
    text += "}\n";
  });
}

// An empty string is quoted, to tell it from NULL.
std::string CsvField(std::string text) {
  if (!text.empty() && text.find_first_of(",\"\r\n") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char byte : text) quoted.append(byte == '"' ? 2 : 1, byte);
  return quoted + '"';
}

void PrintCsv(const Stream& rows, const TextSink& write) {
  std::string header;
  for (const std::string& name : rows.schema->field_names())
    header += (header.empty() ? "" : ",") + CsvField(name);
  PrintEach(rows, header + '\n', write, [](const Columns& columns, int64_t row, std::string& text) {
    for (size_t i = 0; i < columns.size(); ++i) {
      if (i > 0) text += ',';
      if (columns[i]->IsValid(row)) text += CsvField(PlainText(*columns[i], row));
    }
    text += '\n';
  });
}

// Lays rows out in aligned columns. The first rows settle the widths, so that a long result need not be held.
class TableLayout {
 public:
  explicit TableLayout(SchemaPtr schema) : schema_(std::move(schema)), widths_(schema_->num_fields()) {
    Cells names = schema_->field_names();
    std::ranges::transform(names, names.begin(), Printable);
    Hold(std::move(names));
  }

  void Add(const Columns& columns, int64_t row, std::string& text) {
    Cells cells;
    for (const ArrayPtr& column : columns) {
      cells.push_back(column->IsNull(row) ? "NULL" : Printable(PlainText(*column, row)));
    }
    if (++rows_ <= kRowsMeasured) return Hold(std::move(cells));
    text += Release();
    text += Line(cells);
  }

  std::string Finish() { return Release() + fmt::format("({})\n", CountOf(rows_, "row")); }

 private:
  using Cells = std::vector<std::string>;
  static constexpr int64_t kRowsMeasured = 1000;

  void Hold(Cells cells) {
    for (size_t i = 0; i < cells.size(); ++i) widths_[i] = std::max(widths_[i], DisplayWidth(cells[i]));
    held_.push_back(std::move(cells));
  }

  std::string Release() {
    if (held_.empty()) return {};
    Cells rule;
    for (const size_t width : widths_) rule.emplace_back(width, '-');
    held_.insert(held_.begin() + 1, rule);
    std::string text;
    for (const Cells& cells : std::exchange(held_, {})) text += Line(cells);
    return text;
  }

  std::string Line(const Cells& cells) const {
    std::string line;
    for (size_t i = 0; i < cells.size(); ++i) {
      const std::string padding(widths_[i] - std::min(widths_[i], DisplayWidth(cells[i])), ' ');
      const arrow::Type::type type = schema_->field(i)->type()->id();
      const bool is_number = arrow::is_numeric(type) || arrow::is_decimal(type);
      line += is_number ? padding + cells[i] : cells[i];
      if (i + 1 < cells.size()) line += is_number ? "  " : padding + "  ";
    }
    return line + '\n';
  }

  SchemaPtr schema_;
  std::vector<size_t> widths_;
  std::vector<Cells> held_;
  int64_t rows_ = 0;
};

void PrintTable(const Stream& rows) {
  TableLayout layout(rows.schema);
  PrintEach(rows, {}, WriteResult,
            [&](const Columns& columns, int64_t row, std::string& text) { layout.Add(columns, row, text); });
  WriteResult(layout.Finish());
}

void PrintArrow(const Stream& rows) {
  if (ResultsGoToTerminal())
    throw Error(kUnsupported, "--format arrow is binary, and cannot go to a terminal")
        .Help("redirect it to a file");
  arrow::io::StdoutStream output;
  arrow::FieldVector fields = rows.schema->fields();
  for (FieldPtr& field : fields) field = field->WithType(WithVariantsAsText(field->type()));
  const SchemaPtr schema = arrow::schema(fields);
  const auto writer = Unwrap(arrow::ipc::MakeStreamWriter(&output, schema));
  while (const BatchPtr batch = rows.next()) Check(writer->WriteRecordBatch(*Conform(batch, schema)));
  Check(writer->Close());
  // Arrow's stream keeps its failures to itself.
  if (!std::cout.flush()) throw Error(kIoError, "cannot write to standard output");
}

}  // namespace

void WriteRowsAsText(const Stream& rows, OutputFormat format, const TextSink& write) {
  format == OutputFormat::kCsv ? PrintCsv(rows, write) : PrintJson(rows, write);
}

void PrintRows(const Stream& rows, OutputFormat format) {
  switch (format) {
    case OutputFormat::kTable:
      return PrintTable(rows);
    case OutputFormat::kJson:
      return PrintJson(rows, WriteResult);
    case OutputFormat::kCsv:
      return PrintCsv(rows, WriteData);
    case OutputFormat::kArrow:
      return PrintArrow(rows);
  }
}

}  // namespace lakefold::cli
