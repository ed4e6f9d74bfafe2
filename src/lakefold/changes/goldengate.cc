#include <fmt/core.h>

#include <algorithm>

#include "lakefold/base/text.h"
#include "lakefold/base/time_text.h"
#include "lakefold/changes/change.h"
#include "lakefold/formats/errors.h"
#include "lakefold/formats/tally.h"
#include "lakefold/formats/values.h"

namespace lakefold {
namespace {

Error MissingGoldenGateField(std::string_view field, std::string_view usual_name) {
  return Error(kMalformedRecord,
               fmt::format("the record has no `{}`, as an operation of GoldenGate's has", field))
      .Help(fmt::format("if metaColumnsTemplate gives it another name, say so: fieldNames => '{}=NAME'",
                        usual_name));
}

Change::Kind GoldenGateKind(const JsonNode& event, const GoldenGateNames& names) {
  const std::string_view op = event.TextOf(names.op_type);
  if (op.empty()) throw MissingGoldenGateField(names.op_type, "op_type");
  const auto found = std::ranges::find(names.operations, op);
  if (found != names.operations.end()) return static_cast<Change::Kind>(found - names.operations.begin());
  throw Error(kMalformedRecord,
              fmt::format("the event has the unknown `{}` '{}'", names.op_type, Excerpt(op)))
      .Help("give the words for insert, update, delete and truncate, as in opTypes => 'I,U,D,T'");
}

std::optional<int64_t> GoldenGateTimeUs(const JsonNode& event, std::string_view field) {
  const std::string_view text = event.TextOf(field);
  if (text.empty()) return std::nullopt;
  if (const auto time_us = ParseTimestamp(text)) return time_us;
  if (const auto time_us = ParseSpeltTime(text)) return time_us;
  throw Error(kMalformedRecord, fmt::format("`{}` is '{}', which is not a time such as '2026-01-31 08:00:00'",
                                            field, Excerpt(text)));
}

}  // namespace

Change ReadGoldenGate(const JsonNode& event, const RawEvent& message, const GoldenGateNames& names) {
  Change change{.kind = GoldenGateKind(event, names),
                .before = event.Find("before"),
                .after = event.Find("after"),
                .primary_keys = event.Find(names.primary_keys),
                .table = event.Find(names.table) != nullptr ? event.TextOf(names.table) : message.topic,
                .point = {.connector = Connector::kGoldenGate,
                          .time_us = GoldenGateTimeUs(event, names.op_ts).value_or(0)}};
  change.may_lack_cells = change.kind == Change::Kind::kUpdate;
  const JsonNode* pos = event.Find(names.pos);
  if (pos == nullptr) throw MissingGoldenGateField(names.pos, "pos");
  change.point.position.major = PositionNumber(names.pos, pos->text);
  return change;
}

}  // namespace lakefold
