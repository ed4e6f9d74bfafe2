#pragma once

#include <arrow/type.h>
#include <nlohmann/json_fwd.hpp>

#include <map>
#include <set>
#include <string>
#include <vector>

#include "lakefold/changes/key_shifts.h"
#include "lakefold/changes/keys_by_table.h"
#include "lakefold/changes/logged_columns.h"
#include "lakefold/changes/order/feed_order.h"
#include "lakefold/changes/tombstones.h"
#include "lakefold/changes/wire_type.h"

namespace lakefold {

// The records that were left out because they could not be read as change events.
struct MalformedEvents {
  void Add(const MalformedEvents& later);

  int64_t count = 0;
  std::vector<std::string> places;  // The first few, each with what is wrong there.
};

// Holds what the events of a feed have shown. A stream stores it in its position.
struct FeedState {
  static FeedState FromJson(const nlohmann::json& stored);
  nlohmann::json ToJson() const;

  TypePtr columns = arrow::struct_(arrow::FieldVector());  // As inferred, without hints.
  std::set<std::string> tables;                            // The qualified names of the tables taken.
  std::map<std::string, Encoding> encodings;  // The encodings of declared columns, by name in lower case.
  bool tombstones_delete = false;
  FeedOrder order;
  LoggedColumns logged;
  std::vector<ShiftTail> shifts;
  Tombstones tombstones;

  // The fields below are not stored in a stream's position.
  // The tables whose events were passed over, each with the key columns that are known of it.
  KeysByTable other_tables;
  MalformedEvents malformed;
  bool lacks_order = false;  // Whether it was stored by a release that did not keep `order`.
};

}  // namespace lakefold
