#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace lakefold::mysql {

// Says which transactions have been read, in a way that holds on any server that replicates the same
// database. MySQL's text for it is as in `uuid:1-11:tag:1`, and MariaDB's as in `0-1-11,2-1-5`.
class GtidSet {
 public:
  // Adds the transactions of a server's text.
  void Include(std::string_view text);
  // `source` is a UUID, perhaps with a colon and a tag.
  void AddOfMySql(const std::string& source, uint64_t first, uint64_t last);
  void AddOfMariaDb(uint64_t domain, uint64_t server, uint64_t number);

  bool Contains(const GtidSet& other) const;
  std::string ToString() const;
  // Returns the form in which MySQL takes the set when it is asked for its log.
  std::string Encoded() const;

 private:
  std::map<std::string, std::map<uint64_t, uint64_t>>
      ranges_;  // By source, the last number of each range by its first.
  std::map<uint64_t, std::pair<uint64_t, uint64_t>>
      domains_;  // By domain, the last transaction's server and number.
};

// Appends the lowest `size` bytes of a number, little-endian.
void AppendNumber(std::string& bytes, uint64_t number, size_t size);

}  // namespace lakefold::mysql
