#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "lakefold/source/files/json_tape.h"
#include "lakefold/source/files/values.h"

namespace lakefold::source {

// What the values at one place in JSON records have been.
class JsonShape {
 public:
  // No value changes the type from here on.
  void Settle() { settled_ = true; }
  JsonShape& Member(std::string_view key);
  void Observe(const JsonNode& node, const TimePatterns& patterns);

  // Void where there has been no value.
  TypePtr Type() const;
  TypePtr StructType() const;

 private:
  void AddMember(std::string_view name);

  TypePtr scalar_ = arrow::null();
  bool settled_ = false;
  bool is_object_ = false;
  std::vector<std::string> names_;
  std::vector<JsonShape> members_;
  std::map<std::string, size_t, std::less<>> index_;  // By every spelling met.
  std::vector<JsonShape> items_;                      // One, if there were arrays.
};

}  // namespace lakefold::source
