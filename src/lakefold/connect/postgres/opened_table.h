#pragma once

#include <memory>
#include <string>
#include <vector>

#include "lakefold/connect/postgres/copy.h"
#include "lakefold/connect/postgres/offset.h"
#include "lakefold/connect/source.h"

namespace lakefold::postgres {

// This base of the sources holds a session, and the table as the server described it at the opening.
class OpenedTable : public Source {
 public:
  SchemaPtr schema() const override { return changes_schema_; }
  SchemaPtr hidden_schema() const override;
  std::vector<std::string> warnings() const override { return warnings_; }

 protected:
  explicit OpenedTable(OptionReader& options);

  // `start` is null outside a stream.
  void SetTable(TableDescription table, const StreamStart* start);
  // Describes the table as it is by now, with the same options.
  TableDescription DescribeAgain(bool keeps_stored_columns) const;

  SourceBatch CopyBatch(const ExportedSnapshot& snapshot, Position end, bool truncates = false) const;
  SourceBatch EmptyBatch(Position end) const;

  // Returns the columns that the table has renamed since it had the `earlier` ones.
  Renamings RenamedSince(const std::vector<ColumnIdentity>& earlier) const;

  const Address address_;
  const ColumnOptions column_options_;
  std::shared_ptr<Connection> session_;
  std::shared_ptr<const TableDescription> table_;
  SchemaPtr changes_schema_;
  std::vector<std::string> warnings_;
};

// Returns the bias that puts a copy at `lsn` after all that a stream had read up to `former`.
Lsn BiasAfter(const Offset& former, Lsn lsn);

}  // namespace lakefold::postgres
