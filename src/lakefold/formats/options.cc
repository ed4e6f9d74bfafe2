#include "lakefold/formats/options.h"

#include <arrow/type.h>
#include <fmt/core.h>

#include <algorithm>

#include "lakefold/base/decoded_changes.h"
#include "lakefold/base/text.h"
#include "lakefold/base/types.h"
#include "lakefold/base/variant.h"
#include "lakefold/formats/errors.h"
#include "lakefold/formats/option_reader.h"
#include "lakefold/sql/syntax/parse.h"

namespace lakefold {
namespace {

char Character(OptionReader& reader, std::string_view name, char otherwise) {
  const auto text = reader.Text(name);
  if (text && text->size() > 1) throw InvalidOption(name, "one ASCII character", *text);
  return text ? text->c_str()[0] : otherwise;
}

std::optional<sql::DatePattern> Pattern(const std::optional<std::string>& text) {
  if (!text) return std::nullopt;
  sql::DatePattern pattern(*text);
  pattern.CheckParsable();
  return pattern;
}

CsvOptions ReadCsvOptions(OptionReader& reader) {
  CsvOptions csv;
  csv.header = reader.Flag("header");
  if (const auto separator = Either(reader.Text("sep"), reader.Text("delimiter"))) {
    if (separator->empty() || separator->find_first_of("\r\n") != std::string::npos) {
      throw InvalidOption("sep", "text within a line", *separator);
    }
    csv.separator = *separator == "\\t" ? "\t" : *separator;
  }
  csv.quote = Character(reader, "quote", csv.quote);
  csv.escape = Character(reader, "escape", csv.escape);
  csv.comment = Character(reader, "comment", csv.comment);
  csv.null_value = reader.Text("nullValue").value_or("");
  csv.skip_rows = reader.Integer("skipRows", 0).value_or(0);
  csv.trim_start = reader.Flag("ignoreLeadingWhiteSpace").value_or(false);
  csv.trim_end = reader.Flag("ignoreTrailingWhiteSpace").value_or(false);
  return csv;
}

// A given schema asks for `_rescued_data` or `_corrupt_record` by having a column of that name.
void ReadRescueOptions(OptionReader& reader, ReaderOptions& options) {
  const auto if_declared = [&](const char* name) {
    return options.schema && FindField(options.schema->fields(), name) ? name : "";
  };
  const bool has_fixed_columns = options.format == "text" || options.format == "binaryfile";
  const bool rescues = options.evolution == Evolution::kRescue ||
                       (!options.schema && !has_fixed_columns && options.evolution != Evolution::kNone);
  options.rescued_column =
      reader.Text("rescuedDataColumn").value_or(rescues ? "_rescued_data" : if_declared("_rescued_data"));
  options.corrupt_column = reader.Text("columnNameOfCorruptRecord").value_or(if_declared("_corrupt_record"));
  if (!options.corrupt_column.empty() && EqualsIgnoreCase(options.corrupt_column, options.rescued_column))
    throw InvalidOption("columnNameOfCorruptRecord", "another name than rescuedDataColumn",
                        options.corrupt_column);
  const auto mode = reader.Choice("mode", {"PERMISSIVE", "DROPMALFORMED", "FAILFAST"});
  options.rescues_ragged_rows = !options.rescued_column.empty() && mode.value_or(0) == 0;
  options.bad_records = mode                             ? static_cast<BadRecords>(*mode)
                        : options.corrupt_column.empty() ? BadRecords::kFail
                                                         : BadRecords::kKeep;
}

// Options that would change the rows are refused unless they have one of the values that lakefold follows.
void RefuseUnsupported(OptionReader& reader) {
  reader.Choice("timeZone", {"UTC", "GMT", "Z", "Etc/UTC"});
  reader.Choice("locale", {"US", "en", "en-US", "en_US"});
  reader.Choice("cleanSource", {"OFF"});
  if (const auto text = reader.Text("lineSep");
      text && text->find_first_not_of("\r\n") != std::string::npos) {
    throw InvalidOption("lineSep", "a line break", *text);
  }
  for (const char* name : {"primitivesAsString", "prefersDecimal", "ignoreCorruptFiles",
                           "failOnUnknownFields", "failOnWidenedFields"}) {
    reader.Choice(name, {"false"});
  }
  for (const char* name : {"badRecordsPath", "emptyValue", "nanValue", "positiveInf", "negativeInf",
                           "charToEscapeQuoteEscaping"}) {
    if (reader.Text(name))
      throw Error(kUnsupported, fmt::format("the reader option {} is not supported", name));
  }
}

void ReadOptionsOfOneFormat(OptionReader& reader, ReaderOptions& options) {
  if (reader.Flag("wholeText").value_or(false) && options.format == "text") options.format = "wholetext";
  if (options.format == "xml")
    options.xml = XmlOptions::From([&](std::string_view name) { return reader.Text(name); });
  if (options.format == "xml" && options.xml.row_tag.empty())
    throw Error(kInvalidOption, "XML needs the option rowTag")
        .Help("name the element that is a row, as in rowTag => 'order'");
  if (!options.variant_column.empty() && options.format != "json" && options.format != "xml")
    throw Error(kUnsupported, "singleVariantColumn needs the format json or xml");
}

// Takes the options that tune Databricks' service, or that ask for what lakefold always does.
void IgnoreHarmless(OptionReader& reader) {
  for (const char* name : {"schemaLocation",
                           "checkpointLocation",
                           "mergeSchema",
                           "useNotifications",
                           "useIncrementalListing",
                           "useManagedFileEvents",
                           "backfillInterval",
                           "maxFileAge",
                           "validateOptions",
                           "useStrictGlobber",
                           "readerCaseSensitive",
                           "maxColumns",
                           "maxCharsPerColumn",
                           "compression",
                           "samplingRatio",
                           "escapeQuotes",
                           "quoteAll",
                           "ignoreMissingFiles",
                           "overwriteSchema",
                           "path"}) {
    reader.Text(name);
  }
}

}  // namespace

Typing ReaderOptions::TypingOf(std::string_view path) const {
  const std::string dotted = ToLower(path) + '.';
  const auto covers_path = [&](const SchemaHint& hint) {
    std::string hinted = ToLower(hint.path.front()) + '.';
    for (const std::string& step : std::span(hint.path).subspan(1)) {
      const std::string name = ToLower(step);
      const bool enters_collection = name == "element" || name == "key" || name == "value";
      if (!enters_collection || dotted.starts_with(hinted + name + '.')) hinted += name + '.';
    }
    return dotted.starts_with(hinted);
  };
  const bool is_key =
      ContainsIgnoreCase(keys, path) || ContainsIgnoreCase(keys, path.substr(path.rfind('.') + 1));
  if (schema || std::ranges::any_of(hints, covers_path))
    return is_key ? Typing::kDeclaredKey : Typing::kDeclared;
  return is_key ? Typing::kInferredKey : Typing::kInferred;
}

void ReadSchemaOptions(OptionReader& reader, FileSyntax syntax, ReaderOptions& options) {
  if (const auto text = reader.Text("schema"))
    options.schema = sql::ParseSchema(sql::MakeSource("schema", *text));
  options.variant_column = reader.Text("singleVariantColumn").value_or("");
  if (!options.variant_column.empty())
    options.schema = arrow::schema({arrow::field(options.variant_column, VariantType())});
  if (const auto text = reader.Text("schemaHints"); text && !options.schema && !Trim(*text).empty()) {
    for (const auto& [name, type] : sql::ParseSchemaHints(sql::MakeSource("schemaHints", *text))) {
      options.hints.push_back({name.parts, type});
    }
  }
  options.infer_types = reader.Flag("inferColumnTypes");
  // Auto Loader ignores the spelling `inferSchema`.
  if (const auto infers = reader.Flag("inferSchema");
      !options.infer_types && syntax != FileSyntax::kCloudFiles)
    options.infer_types = infers;
  if (!options.infer_types && syntax != FileSyntax::kFormatPath)
    options.infer_types = syntax == FileSyntax::kReadFiles;

  const bool evolves = !options.schema && syntax != FileSyntax::kFormatPath;
  const auto mode =
      reader.Choice("schemaEvolutionMode", {"addNewColumns", "rescue", "failOnNewColumns", "none"});
  options.evolution = mode      ? static_cast<Evolution>(*mode)
                      : evolves ? Evolution::kAddNewColumns
                                : Evolution::kNone;
  if (options.schema && options.evolution == Evolution::kAddNewColumns) {
    throw Error(kInvalidOption, "schemaEvolutionMode cannot be addNewColumns when a schema is given")
        .Help("give the schema as schemaHints");
  }
}

bool DeclaresColumn(FileSyntax syntax, const OptionMap& options, std::string_view name) {
  OptionReader reader(options);
  ReaderOptions read;
  ReadSchemaOptions(reader, syntax, read);
  return IsDeclared(read.TypingOf(name));
}

void ReadValueOptions(OptionReader& reader, ReaderOptions& options) {
  ReadRescueOptions(reader, options);
  options.keys = reader.List(decoded::kKeysOption);
  options.operation_columns = reader.List(kOperationOption);
  options.sequence_column = reader.Text(kSequenceOption).value_or("");
}

void ReadTextOptions(OptionReader& reader, FileSyntax syntax, ReaderOptions& options) {
  options.encoding = Either(reader.Text("encoding"), reader.Text("charset")).value_or("");
  if (EqualsIgnoreCase(options.encoding, "UTF-8") || EqualsIgnoreCase(options.encoding, "UTF8"))
    options.encoding = "";
  options.multi_line = reader.Flag("multiLine");
  options.patterns = {Pattern(reader.Text("dateFormat")),
                      Pattern(Either(reader.Text("timestampFormat"), reader.Text("timestampNTZFormat")))};
  options.csv = ReadCsvOptions(reader);
  options.csv.spans_lines = options.multi_line != false;
  const bool follows_names = !options.rescued_column.empty() || options.evolution != Evolution::kNone;
  options.csv.enforces_schema = reader.Flag("enforceSchema")
                                    .value_or(syntax == FileSyntax::kFormatPath ||
                                              (syntax == FileSyntax::kCloudFiles && !follows_names));
  if (!options.csv.header && !options.schema) options.csv.header = syntax != FileSyntax::kFormatPath;

  ReadOptionsOfOneFormat(reader, options);
  RefuseUnsupported(reader);
  IgnoreHarmless(reader);
}

}  // namespace lakefold
