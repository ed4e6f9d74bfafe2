#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lakefold/formats/option_reader.h"

namespace lakefold {

// A stream of a database's table takes these two options from the flow that reads it.
// The first says that the table's rows have no key.
inline constexpr const char* kBagOption = "withoutKey";
// The second says that the table is followed by comparing copies, and not through the log.
inline constexpr const char* kComparedOption = "compared";

// Splits a name at its dots. A part may be in double or back quotes.
std::vector<std::string> SplitDottedName(std::string_view name);

// Says which tables and columns a mirror takes. In its patterns, `*` stands for any text.
class TableChoice {
 public:
  static constexpr const char* kExcludedTablesOption = "excludeTables";

  // `tables` has patterns with commas between them. It is empty for all tables.
  TableChoice(std::string_view tables, const OptionMap& options);

  // `qualified` is a table's name, after as many of its database and its schema as are known.
  bool Takes(const std::vector<std::string>& qualified) const;
  // Returns the schemas that the patterns name outright.
  std::vector<std::string> NamedSchemas() const;

  // An option such as excludeColumns lists columns as `table.column`, or as `column` for all tables. This
  // returns the option's value for one table.
  static std::string ColumnsOf(const std::vector<std::string>& listed,
                               const std::vector<std::string>& qualified);

 private:
  std::vector<std::vector<std::string>> taken_;
  std::vector<std::vector<std::string>> excluded_;
};

// Holds the options by which a stream of a database's table changes that table's columns.
class ColumnOptions {
 public:
  explicit ColumnOptions(OptionReader& options);

  bool IsKey(const std::string& column) const;
  bool IsText(const std::string& column) const;
  bool Excludes(const std::string& column) const;
  // Whether excludeColumns names something that is not among `columns`, and so may be there under a new name.
  bool ExcludesAbsent(const std::vector<std::string>& columns) const;
  bool is_bag() const { return is_bag_; }

  // Throws if a name in asText or excludeColumns matches none of the columns of `table`.
  void CheckNames(const std::vector<std::string>& columns, const std::string& table) const;

 private:
  std::vector<std::string> keys_;
  std::vector<std::string> texts_;
  std::vector<std::string> excluded_;
  bool is_bag_;
};

Error ExcludedKey(const std::string& column, const std::string& table);

}  // namespace lakefold
