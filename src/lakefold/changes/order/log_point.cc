#include "lakefold/changes/order/log_point.h"

#include <nlohmann/json.hpp>

namespace lakefold {

// Each number is stored as its upper half and then its lower half.
void to_json(nlohmann::json& json, const LogPosition& position) {
  json = nlohmann::json::array();
  for (const sql::Int128 number : {position.major, position.minor, position.serial}) {
    json.push_back(static_cast<int64_t>(number >> 64));
    json.push_back(static_cast<uint64_t>(number));
  }
}

void from_json(const nlohmann::json& json, LogPosition& position) {
  const auto number = [&](size_t at) {
    return sql::Int128{json.at(at).get<int64_t>()} << 64 | json.at(at + 1).get<uint64_t>();
  };
  position = {number(0), number(2), number(4)};
}

// Calls `visit` with the stored name and the value of each field.
template <typename Point, typename Visit>
void ForEachPointField(Point& point, const Visit& visit) {
  visit("position", point.position);
  visit("connector", point.connector);
  visit("role", point.role);
  visit("time_us", point.time_us);
  visit("emitted_us", point.emitted_us);
  visit("server", point.server);
  visit("gtid_source", point.gtid_source);
  visit("gtid_number", point.gtid_number);
  visit("may_lag", point.may_lag);
  visit("is_ordered_by_row", point.is_ordered_by_row);
}

void to_json(nlohmann::json& json, const LogPoint& point) {
  ForEachPointField(point, [&](const char* name, const auto& field) { json[name] = field; });
}

void from_json(const nlohmann::json& json, LogPoint& point) {
  ForEachPointField(point, [&](const char* name, auto& field) { json.at(name).get_to(field); });
}

}  // namespace lakefold
