#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "lakefold/connect/database/row_changes.h"
#include "lakefold/connect/mysql/binlog/event_bytes.h"
#include "lakefold/connect/mysql/binlog/table_map.h"

namespace lakefold::mysql {

// The server's name for the character set of each collation, by the collation's number.
using CharacterSets = std::map<uint64_t, std::string>;

enum class RowsKind : char { kInsert = 'I', kUpdate = 'U', kUpdateOfJsonParts = 'P', kDelete = 'D' };

// Reads the rows of one table's events, as far as they are wanted.
class RowImages {
 public:
  // `places` has, for each column of the map, its index in the rows to give or else -1. Those rows have
  // `width` cells.
  RowImages(TableMap map, std::vector<int> places, size_t width, const CharacterSets& character_sets);

  // `body` is an event's, from its count of columns on. `take` gets the row before and the row after each
  // change, of which one may be null. A column that the table did not have then is NULL.
  void Read(RowsKind kind, std::string_view body, const std::function<void(const WireRow*, WireRow*)>& take);

  // Whether the log has lacked values that the row had not had before: defaults, or the parts of a JSON
  // document.
  bool lacks_values() const { return lacks_values_; }

 private:
  struct Image {
    std::string_view present;  // The bitmap of the columns that the image has.
    size_t present_count = 0;
    WireRow cells;
    std::vector<std::string> rooms;
  };

  void Start(EventBytes& body, Image& image) const;
  void ReadImage(EventBytes& body, Image& image, std::string_view edited_json = {});
  std::string_view TextOf(size_t index, std::string_view value, std::string& room) const;

  const TableMap map_;
  const std::vector<int> places_;
  std::vector<std::string>
      encodings_;  // By column, ICU's name for its character set, unless that needs no converting.
  Image before_;
  Image after_;
  bool lacks_values_ = false;
};

}  // namespace lakefold::mysql
