#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lakefold/base/arrow.h"
#include "lakefold/base/xml/xml_rows.h"
#include "lakefold/formats/option_reader.h"
#include "lakefold/formats/type_guess.h"

namespace lakefold {

// The ways to write a read of files, which differ in their defaults.
enum class FileSyntax {
  kReadFiles,   // read_files(path, name => value, ...)
  kCloudFiles,  // cloud_files(path, format, map(...)), with the format among the options.
  kFormatPath,  // format.`path`, also with the format among the options.
};

enum class Evolution { kAddNewColumns, kRescue, kFailOnNewColumns, kNone };

// What becomes of a malformed record, or of one with a value that neither fits nor can be rescued.
enum class BadRecords { kKeep, kDrop, kFail };

// A column's name, or the way to a field inside it, and its type.
struct SchemaHint {
  std::vector<std::string> path;
  TypePtr type;
};

struct CsvOptions {
  std::optional<bool> header;  // If this is unset, a first row that names the columns is the header.
  std::string separator;       // If this is empty, each file's own separator is detected.
  char quote = '"';            // The quote, the escape and the comment are '\0' if there is none.
  char escape = '\0';
  char comment = '\0';
  std::string null_value;
  int64_t skip_rows = 0;
  bool enforces_schema = false;  // A header may have other names in the places of the schema's.
  bool spans_lines = true;       // A quoted cell may hold line breaks.
  bool trim_start = false;
  bool trim_end = false;
};

// How files become rows, with the defaults filled in.
struct ReaderOptions {
  std::string format;      // The name in lower case. If it is empty, the files' names decide.
  bool is_series = false;  // Whether the files are a series of snapshots.

  SchemaPtr schema;  // The given schema, or null if it is inferred.
  std::vector<SchemaHint> hints;
  std::string variant_column;     // If this is set, it is the only column, and gets each record whole.
  std::vector<std::string> keys;  // The names of columns or fields that identify a row.
  std::string sequence_column;
  std::vector<std::string> operation_columns;
  std::optional<bool> infer_types;  // If this is unset, types are inferred for JSON but not for CSV.
  Evolution evolution = Evolution::kNone;
  std::string rescued_column;  // This name and `corrupt_column` are empty if there is no such column.
  std::string corrupt_column;
  BadRecords bad_records = BadRecords::kFail;
  bool rescues_ragged_rows = false;

  std::string encoding;            // The encoding's name is empty for UTF-8.
  std::optional<bool> multi_line;  // If this is unset, the start of each file decides.
  TimePatterns patterns;
  CsvOptions csv;
  XmlOptions xml;

  // Returns the typing of the column, or of the field inside one, at this dotted path.
  Typing TypingOf(std::string_view path) const;
};

// The option that names the columns by which flows tell a delete or a truncate.
inline constexpr std::string_view kOperationOption = "operationColumns";
// The option that names the column by which flows order a reader's rows. If that column holds times, the
// reader has a hidden BIGINT column with each time in nanoseconds, or NULL if it is a whole microsecond.
inline constexpr std::string_view kSequenceOption = "sequenceColumn";
inline constexpr std::string_view kExactTimeColumn = "__lakefold_exact_time";

// Whether a reader's schema or hints give a type to the column of that name.
bool DeclaresColumn(FileSyntax syntax, const OptionMap& options, std::string_view name);

// Each of the next three fills in some of `options`, and they are called in this order. The first does
// `schema`, `hints`, `infer_types` and `evolution`.
void ReadSchemaOptions(OptionReader& reader, FileSyntax syntax, ReaderOptions& options);
// Reads what becomes of values that do not fit, and the roles of columns.
void ReadValueOptions(OptionReader& reader, ReaderOptions& options);
// Reads the encoding and the syntax of text. It also takes the options that are refused or have no effect.
void ReadTextOptions(OptionReader& reader, FileSyntax syntax, ReaderOptions& options);

}  // namespace lakefold
