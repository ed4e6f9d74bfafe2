#include "lakefold/connect/postgres/postgres_source.h"

#include <arrow/type.h>
#include <fmt/ranges.h>

#include "lakefold/connect/postgres/compared_table.h"
#include "lakefold/connect/postgres/opened_table.h"
#include "lakefold/connect/postgres/slot_use.h"
#include "lakefold/connect/postgres/table_changes.h"

namespace lakefold {
namespace postgres {
namespace {

class TableRows final : public OpenedTable {
 public:
  TableRows(const std::string& name, OptionReader& options) : OpenedTable(options) {
    TableDescription table = DescribeTable(*session_, name);
    table.reads_heirs = !options.Flag("only").value_or(false);
    SetTable(std::move(table), nullptr);
    for (const char* of_streams : {"slot", "publication", "maxRowsPerTrigger", "unloggedDeletes"})
      options.Text(of_streams);
    warnings_ = options.Warnings();
  }

  SchemaPtr schema() const override { return Part(0, table_->columns.size()); }
  SchemaPtr hidden_schema() const override {
    return Part(table_->columns.size(), changes_schema_->num_fields());
  }

  // A view may change with the time or with another server's rows, so only a table has a lasting fingerprint.
  std::optional<SourceBatch> Next() override {
    if (!session_) return std::nullopt;
    const Connection::Row row =
        session_->QueryRow(fmt::format("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SELECT "
                                       "pg_export_snapshot(), txid_current_snapshot(), {}",
                                       kServerTimeUs));
    const std::string fingerprint = fmt::format("{} {}", table_->id, row[table_->kind == 'r' ? 1 : 2]);
    return CopyBatch({std::move(session_), row[0], 0, std::stoll(row[2])}, Fingerprint(fingerprint));
  }

 private:
  SchemaPtr Part(size_t begin, size_t end) const {
    return arrow::schema(arrow::FieldVector(changes_schema_->fields().begin() + begin,
                                            changes_schema_->fields().begin() + end));
  }
};

}  // namespace
}  // namespace postgres

// Taking the address makes its password a secret before any error can quote the call.
std::string PostgresLabel(const FunctionCall& call) {
  OptionReader options(call.options);
  postgres::TakeAddress(options);
  return call.arguments.front();
}

std::string DescribePostgresServer(const FunctionCall& call) {
  OptionReader options(call.options);
  return fmt::format("{}", postgres::TakeAddress(options));
}

std::optional<SlotPlace> PostgresPlace(const Position& position) {
  if (position.kind != postgres::Offset::kKind) return std::nullopt;
  const SlotPlace place{position.value.at("slot"), position.value.value("is_abandoned", false)
                                                       ? 0
                                                       : position.value.at("lsn").get<uint64_t>()};
  return place.slot.empty() ? std::nullopt : std::optional(place);
}

bool IsPostgresSlotOf(const Position& position, const std::string& stream) {
  return postgres::IsSlotOfStream(postgres::Offset::Of(position), stream);
}

std::unique_ptr<Source> OpenPostgres(const Context& context, const FunctionCall& call,
                                     const std::optional<StreamStart>& start) {
  OptionReader options(call.options);
  if (!start) return std::make_unique<postgres::TableRows>(call.arguments.front(), options);
  if (options.Flag(kComparedOption).value_or(false))
    return postgres::OpenComparedTable(call.arguments.front(), options, *start);
  StreamStart from = *start;
  // A table that has been followed by comparing copies joins the log with one more.
  if (from.position && !PostgresPlace(*from.position) && from.position->kind == postgres::Offset::kKind) {
    from.former_position = std::exchange(from.position, std::nullopt);
    from.replaces_rows = true;
  }
  return postgres::OpenTableChanges(context, call.arguments.front(), options, from);
}

}  // namespace lakefold
