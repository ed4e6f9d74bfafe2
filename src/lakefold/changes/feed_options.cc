#include "lakefold/changes/feed_options.h"

#include <arrow/type.h>
#include <arrow/util/string.h>
#include <fmt/format.h>
#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <set>

#include "lakefold/base/base64.h"
#include "lakefold/base/decoded_changes.h"
#include "lakefold/base/json_text.h"
#include "lakefold/base/text.h"
#include "lakefold/base/types.h"
#include "lakefold/base/variant.h"
#include "lakefold/changes/event_decoder.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold {
namespace {

// Computes what Java's UUID.nameUUIDFromBytes does.
std::string NameUuid(std::string_view name) {
  std::array<unsigned char, 16> bytes{};
  EVP_Digest(name.data(), name.size(), bytes.data(), nullptr, EVP_md5(), nullptr);
  bytes[6] = (bytes[6] & 0x0F) | 0x30;
  bytes[8] = (bytes[8] & 0x3F) | 0x80;
  std::string text = fmt::format("{:02x}", fmt::join(bytes, ""));
  for (const size_t at : {20, 16, 12, 8}) text.insert(at, "-");
  return text;
}

GoldenGateNames ReadGoldenGateNames(OptionReader& reader) {
  GoldenGateNames names;
  const std::map<std::string_view, std::string*> fields = {{"table", &names.table},
                                                           {"op_type", &names.op_type},
                                                           {"op_ts", &names.op_ts},
                                                           {"pos", &names.pos},
                                                           {"primary_keys", &names.primary_keys}};
  for (const std::string& renaming : reader.List("fieldNames")) {
    const auto sides = sql::Split(renaming, "=");
    const auto field = fields.find(Trim(sides[0]));
    if (sides.size() != 2 || field == fields.end())
      throw InvalidOption("fieldNames", "like 'pos=position', for table, op_type, op_ts, pos or primary_keys",
                          renaming);
    *field->second = Trim(sides[1]);
  }
  const std::vector<std::string> operations = reader.List("opTypes");
  if (operations.empty()) return names;
  if (operations.size() != names.operations.size())
    throw InvalidOption("opTypes", "the words for insert, update, delete and truncate",
                        sql::Join(operations));
  names.operations = operations;
  return names;
}

// A placeholder that starts with `hex:` is given by its bytes.
std::string ReadPlaceholder(OptionReader& reader) {
  constexpr std::string_view kHexPrefix = "hex:";
  std::string text = reader.Text("unavailableValuePlaceholder").value_or("__debezium_unavailable_value");
  if (!text.starts_with(kHexPrefix)) return text;
  const std::string hex = ToUpper(text.substr(kHexPrefix.size()));
  std::string bytes(hex.size() / 2, '\0');
  if (!arrow::ParseHexValues(hex, reinterpret_cast<uint8_t*>(bytes.data())).ok())
    throw InvalidOption("unavailableValuePlaceholder", "pairs of hexadecimal digits after hex:", text);
  return bytes;
}

void ReadDmsOptions(OptionReader& reader, FeedOptions& options) {
  options.dms = {reader.Flag("header"), reader.Text("nullValue"), reader.Text("timestampColumn").value_or(""),
                 reader.Text("changeSeqColumn").value_or("AR_H_CHANGE_SEQ")};
  // A schema may describe the files, and so start with their `Op`.
  if (options.schema && options.schema->num_fields() > 1 &&
      EqualsIgnoreCase(options.schema->field(0)->name(), "Op"))
    options.schema = Unwrap(options.schema->RemoveField(0));
  if (const auto unlogged = reader.Text("noSupValue")) options.placeholder.emplace(*unlogged);
}

void ReadDebeziumOptions(OptionReader& reader, FeedOptions& options) {
  options.placeholder.emplace(ReadPlaceholder(reader));
  options.registry = avro::Registry::FromOptions([&](std::string_view name) { return reader.Text(name); });
  options.has_partial_snapshots = reader.Flag("partialSnapshots").value_or(false);
  options.logs_whole_rows = reader.Choice("replicaIdentity", {"default", "full"}) == 1;
  options.flattened = reader.Flag("flattened").value_or(false);
  if (const auto mode = reader.Choice("decimalHandlingMode", {"precise", "string", "double"}))
    options.decimal_encoding = *mode == 0 ? Encoding::kBase64Decimal : Encoding::kPlain;
  if (const auto unit = reader.Choice("timestampUnit", {"millis", "micros", "nanos"}))
    options.timestamp_unit = std::array{Encoding::kMillis, Encoding::kMicros, Encoding::kNanos}.at(*unit);
}

}  // namespace

Placeholder::Placeholder(std::string text)
    : text_(std::move(text)),
      base64_(ToBase64(text_)),
      hex_(ToLower(arrow::HexEncode(text_))),
      uuid_(NameUuid(text_)),
      hstore_(fmt::format("{{{0}:{0}}}", JsonString(text_))),
      byte_values_(fmt::format("[{}]", fmt::join(std::vector<int>(text_.begin(), text_.end()), ","))) {
  if (text_.empty()) throw InvalidOption("unavailableValuePlaceholder", "some text", text_);
}

bool Placeholder::Matches(const JsonNode& value) const {
  if (value.kind == JsonNode::Kind::kString)
    return value.text == text_ || value.text == base64_ || value.text == hex_ || value.text == hstore_;
  if (value.size == 2) {
    const JsonNode& only = *value.begin();
    return value.kind == JsonNode::Kind::kObject ? only.key == text_ : only.text == uuid_ || Matches(only);
  }
  return value.size == text_.size() + 1 && value.ToJson() == byte_values_;
}

FeedOptions::FeedOptions(std::string_view format, OptionReader& reader)
    : tables(reader.List("table")), keys(reader.List(decoded::kKeysOption)) {
  ReaderOptions declared;
  ReadSchemaOptions(reader, FileSyntax::kReadFiles, declared);
  if (declared.evolution == Evolution::kRescue)
    throw InvalidOption("schemaEvolutionMode", "addNewColumns, failOnNewColumns or none for changes",
                        "rescue");
  // A feed's JSON columns are text, also where they are declared as variants.
  schema = declared.schema
               ? arrow::schema(WithVariantsAsText(arrow::struct_(declared.schema->fields()))->fields())
               : nullptr;
  hints = declared.hints;
  for (SchemaHint& hint : hints) hint.type = WithVariantsAsText(hint.type);
  evolution = declared.evolution;
  excluded_columns = reader.List(decoded::kExcludedOption);
  lists_tables = reader.Flag(EventDecoder::kListingOption).value_or(false);
  passes_malformed = reader.Choice("mode", {"FAILFAST", "PERMISSIVE"}) == 1;
  if (EqualsIgnoreCase(format, "goldengate")) {
    golden_gate = ReadGoldenGateNames(reader);
  } else if (EqualsIgnoreCase(format, "dms")) {
    ReadDmsOptions(reader, *this);
  } else {
    ReadDebeziumOptions(reader, *this);
  }
}

const arrow::DataType* FeedOptions::DeclaredType(std::string_view column) const {
  if (const auto index = schema ? FindField(schema->fields(), column) : std::nullopt)
    return schema->field(*index)->type().get();
  const auto hint = std::ranges::find_if(hints, [&](const SchemaHint& candidate) {
    return candidate.path.size() == 1 && EqualsIgnoreCase(candidate.path[0], column);
  });
  return hint == hints.end() ? nullptr : hint->type.get();
}

bool FeedOptions::takes_namesakes() const {
  std::set<std::string> names;
  for (const std::string& table : tables) names.insert(ToLower(table.substr(table.rfind('.') + 1)));
  return names.size() < tables.size();
}

}  // namespace lakefold
