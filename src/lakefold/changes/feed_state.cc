#include "lakefold/changes/feed_state.h"

#include <nlohmann/json.hpp>

#include "lakefold/formats/inference.h"
#include "lakefold/sql/syntax/parse.h"

namespace lakefold {
namespace {

// Earlier releases kept only the latest snapshot of a PostgreSQL database.
FeedOrder OrderOfEarlierRelease(const nlohmann::json& stored) {
  FeedOrder order{.has_unknown_past = !stored.at("tables").empty()};
  const LogPoint point{.position = {stored.at("snapshotLsn").get<int64_t>()},
                       .connector = Connector::kPostgres,
                       .role = PointRole::kSnapshotRow,
                       .time_us = stored.at("snapshotUs"),
                       .emitted_us = stored.at("snapshotEmittedUs")};
  if (point.time_us != 0)
    order.snapshots.list.push_back({.point = point, .has_ended = true, .is_announced = true});
  return order;
}

}  // namespace

void MalformedEvents::Add(const MalformedEvents& later) {
  constexpr size_t kMostPlaces = 5;
  count += later.count;
  places.insert(places.end(), later.places.begin(), later.places.end());
  if (places.size() > kMostPlaces) places.resize(kMostPlaces);
}

FeedState FeedState::FromJson(const nlohmann::json& stored) {
  FeedState state{.tables = stored.at("tables"),
                  .encodings = stored.at("encodings"),
                  .tombstones_delete = stored.at("tombstonesDelete")};
  if (const std::string columns = stored.at("columns"); !columns.empty())
    state.columns =
        arrow::struct_(sql::ParseSchema(sql::MakeSource("the stream's position", columns))->fields());
  state.lacks_order = !stored.contains("order");
  if (state.lacks_order) {
    state.order = OrderOfEarlierRelease(stored);
    return state;
  }
  stored.at("order").get_to(state.order);
  stored.at("logged").get_to(state.logged);
  stored.at("shifts").get_to(state.shifts);
  stored.at("partitions").get_to(state.tombstones);
  return state;
}

nlohmann::json FeedState::ToJson() const {
  return nlohmann::json{{"columns", SchemaText(arrow::Schema(columns->fields()))},
                        {"tables", tables},
                        {"encodings", encodings},
                        {"tombstonesDelete", tombstones_delete},
                        {"order", order},
                        {"logged", logged},
                        {"shifts", StorableShifts(shifts)},
                        {"partitions", tombstones}};
}

}  // namespace lakefold
