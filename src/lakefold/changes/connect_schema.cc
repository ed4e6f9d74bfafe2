#include <arrow/type.h>
#include <fmt/core.h>

#include <algorithm>

#include "lakefold/base/text.h"
#include "lakefold/base/types.h"
#include "lakefold/changes/wire_type.h"
#include "lakefold/formats/errors.h"

namespace lakefold {
namespace {

struct ConnectType {
  std::string_view name;
  TypePtr type;
  Encoding encoding = Encoding::kPlain;
};

// Finds a type by a schema's `name` or `type`. A logical type that is not listed keeps its physical one.
const ConnectType* FindConnectType(std::string_view name) {
  static const std::vector<ConnectType> types = {
      {"boolean", arrow::boolean()},
      {"int8", arrow::int8()},
      {"int16", arrow::int16()},
      {"int32", arrow::int32()},
      {"int64", arrow::int64()},
      {"float", arrow::float32()},
      {"double", arrow::float64()},
      {"string", arrow::utf8()},
      {"bytes", arrow::binary()},
      {"io.debezium.data.VariableScaleDecimal", arrow::utf8()},
      {"io.debezium.time.Date", arrow::date32(), Encoding::kDays},
      {"io.debezium.time.IsoDate", arrow::date32()},
      {"io.debezium.time.Time", arrow::utf8(), Encoding::kMillisOfDay},
      {"io.debezium.time.MicroTime", arrow::utf8(), Encoding::kMicrosOfDay},
      {"io.debezium.time.NanoTime", arrow::utf8(), Encoding::kNanosOfDay},
      {"io.debezium.time.Timestamp", TimestampNtzType(), Encoding::kMillis},
      {"io.debezium.time.MicroTimestamp", TimestampNtzType(), Encoding::kMicros},
      {"io.debezium.time.NanoTimestamp", TimestampNtzType(), Encoding::kNanos},
      {"io.debezium.time.IsoTimestamp", TimestampNtzType()},
      {"io.debezium.time.ZonedTimestamp", TimestampType()},
      {"io.debezium.time.StructuredDate", arrow::date32()},
      {"io.debezium.time.StructuredTimestamp", TimestampNtzType()},
      {"io.debezium.time.StructuredZonedTimestamp", TimestampType()},
      {"org.apache.kafka.connect.data.Date", arrow::date32(), Encoding::kDays},
      {"org.apache.kafka.connect.data.Time", arrow::utf8(), Encoding::kMillisOfDay},
      {"org.apache.kafka.connect.data.Timestamp", TimestampNtzType(), Encoding::kMillis},
  };
  const auto found = std::ranges::find(types, name, &ConnectType::name);
  return found == types.end() ? nullptr : &*found;
}

const JsonNode& SchemaPart(const JsonNode& schema, std::string_view name) {
  if (const JsonNode* part = schema.Find(name)) return *part;
  throw Error(kMalformedRecord,
              fmt::format("the event's schema gives `{}` no `{}`", schema.TextOf("field"), name));
}

// A precision beyond Delta's is cut, since values seldom use it all. A value that needs more digits fails.
void ReadDecimalSchema(const JsonNode& parameters, WireType& wire) {
  constexpr int64_t kMostDigits = arrow::Decimal128Type::kMaxPrecision;
  constexpr int64_t kLargestScale = 20'000;
  const auto scale = ParseInteger(parameters.TextOf("scale"));
  if (!scale || *scale < -kLargestScale || *scale > kLargestScale)
    throw Error(kMalformedRecord, fmt::format("the event's schema gives `{}` no valid scale", wire.name));
  const int64_t declared = ParseInteger(parameters.TextOf("connect.decimal.precision")).value_or(kMostDigits);
  const int64_t digits = std::clamp<int64_t>(declared, 1, kMostDigits) + std::max<int64_t>(-*scale, 0);
  const auto precision = static_cast<int>(std::min(std::max(digits, *scale), kMostDigits));
  wire.encoding = Encoding::kBase64Decimal;
  wire.scale = static_cast<int>(*scale);
  wire.type = *scale > kMostDigits ? arrow::utf8() : arrow::decimal128(precision, std::max(*wire.scale, 0));
}

void ReadNestedSchema(const JsonNode& schema, std::string_view kind, WireType& wire) {
  if (kind == "struct") {
    arrow::FieldVector fields;
    for (const JsonNode& field : SchemaPart(schema, "fields")) {
      wire.parts.push_back(ReadConnectSchema(field));
      fields.push_back(arrow::field(wire.parts.back().name, wire.parts.back().type));
      wire.has_defaults = wire.has_defaults || wire.parts.back().default_text;
    }
    wire.type = arrow::struct_(fields);
  } else if (kind == "array") {
    wire.parts.push_back(ReadConnectSchema(SchemaPart(schema, "items")));
    wire.type = ListType(wire.parts[0].type);
  } else if (kind == "map" && SchemaPart(schema, "keys").TextOf("type") == "string") {
    wire.parts.push_back(ReadConnectSchema(SchemaPart(schema, "values")));
    wire.type = MapType(arrow::utf8(), wire.parts[0].type);
  } else {
    throw Error(
        kUnsupported,
        fmt::format("the event's schema gives `{}` the type '{}', which is not supported", wire.name, kind));
  }
}

}  // namespace

WireType ReadConnectSchema(const JsonNode& schema) {
  WireType wire{std::string(schema.TextOf("field"))};
  if (schema.Find("default") != nullptr && schema.TextOf("optional") != "true")
    wire.default_text = schema.TextOf("default");
  const ConnectType* known = FindConnectType(schema.TextOf("name"));
  if (known == nullptr) known = FindConnectType(schema.TextOf("type"));
  if (schema.TextOf("name") == "org.apache.kafka.connect.data.Decimal") {
    ReadDecimalSchema(SchemaPart(schema, "parameters"), wire);
  } else if (known != nullptr) {
    wire.type = known->type;
    wire.encoding = known->encoding;
  } else {
    ReadNestedSchema(schema, schema.TextOf("type"), wire);
  }
  return wire;
}

}  // namespace lakefold
