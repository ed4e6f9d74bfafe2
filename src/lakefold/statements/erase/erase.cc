#include "lakefold/statements/erase/erase.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <ranges>
#include <thread>

#include "lakefold/audit/key_history.h"
#include "lakefold/base/describe_row.h"
#include "lakefold/base/types.h"
#include "lakefold/catalog/errors.h"
#include "lakefold/catalog/originals.h"
#include "lakefold/catalog/publishing.h"
#include "lakefold/connect/errors.h"
#include "lakefold/graph/sink_definition.h"
#include "lakefold/query/flow_lineage.h"
#include "lakefold/query/retained_rows.h"
#include "lakefold/query/sources.h"
#include "lakefold/statements/erase/erase_from_table.h"
#include "lakefold/statements/erase/key_filter.h"
#include "lakefold/statements/erase/key_trail.h"
#include "lakefold/statements/erase/leftovers.h"
#include "lakefold/statements/erasure.h"
#include "lakefold/statements/key_text.h"
#include "lakefold/table/quarantine.h"
#include "lakefold/write/erased_keys.h"

namespace lakefold {
namespace {

// A continuous run at the default trigger interval catches up within this many pauses.
constexpr int kMostPauses = 80;
constexpr std::chrono::milliseconds kPause(100);

// Returns the columns that the user has named, if all are named, or else the target's keys.
SchemaPtr KeyColumns(const Table& table, std::span<const std::string> given) {
  arrow::FieldVector named;
  for (const std::string& text : given) {
    const size_t equals = text.find('=');
    const auto index = equals == std::string::npos
                           ? std::nullopt
                           : FindField(table.schema()->fields(), text.substr(0, equals));
    if (index) named.push_back(table.schema()->field(*index));
  }
  if (named.size() == given.size()) return arrow::schema(named);
  if (SchemaPtr keys = KeySchema(table)) return keys;
  throw Error(kInvalidKey,
              fmt::format("`{}` is not an AUTO CDC target, so it has no keys", table.definition().name))
      .Help("name the columns to go by, as COLUMN=VALUE");
}

bool HasState(const Manifest& manifest) {
  return std::ranges::any_of(manifest.flows, [](const auto& flow) { return !flow.second.retained.empty(); });
}

class Eraser {
 public:
  Eraser(Workspace& workspace, WarehouseTables tables)
      : workspace_(workspace), evaluator_{workspace.engine, {}}, tables_(std::move(tables)) {}

  // Each table's streams have read all that it had before their own tables are searched.
  ErasureReport Run(const TableName& name, std::span<const std::string> given) && {
    const Table& start = *tables_.at(InputKeyOf(name)).table;
    const BatchPtr key = KeyRow(start.definition().name, KeyColumns(start, given), given);
    const KeyTrail trail = FollowKey(tables_, InputKeyOf(name), key);
    for (const KeyTrail::InTable& place : trail.tables) {
      CheckStatementMayWrite(workspace_, place.table->name, *place.table->table);
      inputs_[InputKeyOf(place.table->name)] = place.keys;
    }
    for (const KeyTrail::InSource& source : trail.sources) {
      if (source.key) inputs_[source.input.key].push_back(source.key);
    }
    // An outbox keeps no rows, so only its stream state can have the key.
    if (!start.manifest().outbox || !HasState(start.manifest())) CheckKeyIsKnown(trail, start);
    report_.gaps = trail.gaps;
    doubts_ = trail.doubts;
    const SchemaPtr keys = KeySchema(start);
    const BatchPtr records = keys && !HasColumnsOf(*key->schema(), *Concatenate(keys, {}))
                                 ? RecordsOfKey(start, key, evaluator_)
                                 : nullptr;
    for (const KeyTrail::InTable& place : trail.tables) EraseFrom(*place.table, place.keys);
    if (records) NoteOtherVersions(start, Conform(records, keys));
    for (const KeyTrail::ReaderWithoutKey& reader : trail.readers_without_key) CleanReader(reader);
    for (const KeyTrail::InSource& source : trail.sources) Search(source);
    const bool is_repeated =
        std::ranges::count(report_.tables, 0, &ErasureReport::FromTable::rows) == std::ssize(report_.tables);
    std::ranges::move(doubts_, std::back_inserter(is_repeated ? report_.warnings : report_.gaps));
    return std::move(report_);
  }

 private:
  // An erasure removes earlier versions, which a mistyped key must not.
  void CheckKeyIsKnown(const KeyTrail& trail, const Table& start) const {
    for (const KeyTrail::InTable& place : trail.tables | std::views::reverse) {
      const Table& table = *place.table->table;
      if (SearchQuarantine(table, inputs_, evaluator_).has_key) return;
      for (const BatchPtr& key : place.keys) {
        if (IsErased(table.Erasures(), *KeyAsStored(key, *table.schema(), evaluator_)) ||
            RecordsOfKey(table, key, evaluator_)->num_rows() > 0)
          return;
      }
    }
    throw Error(kInvalidKey, fmt::format("neither `{}` nor a table that is linked to it has this key",
                                         start.definition().name))
        .Note("nothing was changed")
        .Help("if a statement has deleted it, OPTIMIZE and VACUUM ... RETAIN 0 HOURS remove its last traces");
  }

  // The rows of a join or a view are retained with what they have found in their lookups.
  bool RetainsLookedUpRows(const Manifest& manifest) const {
    const auto is_joined = [](const auto& stream) {
      return !stream.first.starts_with(kSourcePrefix) && !stream.first.starts_with(kMetKeysPrefix);
    };
    const auto is_erased_lookup = [&](const InputLineage& input) {
      return input.is_lookup && inputs_.contains(input.key);
    };
    return std::ranges::any_of(manifest.flows, [&](const auto& flow) {
      return flow.second.lineage && std::ranges::any_of(flow.second.retained, is_joined) &&
             std::ranges::any_of(*flow.second.lineage, is_erased_lookup);
    });
  }

  bool IsStaleView(const Table& table) const {
    const Manifest& manifest = table.manifest();
    if (manifest.kind != StoredKind::kMaterializedView || HasState(manifest)) return false;
    return std::ranges::any_of(manifest.flows, [&](const auto& flow) {
      return std::ranges::any_of(flow.second.lineage.value_or(std::vector<InputLineage>()),
                                 [&](const InputLineage& input) {
                                   return inputs_.contains(input.key) && tables_.contains(input.key) &&
                                          !HasFollowed(table, *tables_.at(input.key).table->snapshot());
                                 });
    });
  }

  // A failure in one table must not keep the key in the others.
  void EraseFrom(const WarehouseTable& stored, const std::vector<BatchPtr>& keys) try {
    Table& table = *stored.table;
    const std::string& name = table.definition().name;
    table.Update();
    const int64_t rows = EraseFromTable(table, keys, inputs_, IsStaleView(table), evaluator_);
    if (!keys.empty() && !NoteSink(table)) report_.tables.push_back({name, rows});
    MergePartialSums(workspace_, table);
    VacuumOnceRead(stored);
    if (const auto fault = Publish(workspace_, stored.name, *table.snapshot()))
      report_.warnings.push_back(*fault);
    if (SearchQuarantine(table, inputs_, evaluator_).has_untraced) {
      doubts_.push_back(
          Error(kErasureIncomplete,
                fmt::format("the quarantine of `{}` has events that cannot be searched for the key", name))
              .Help(fmt::format("look at them, run ALTER TABLE {} DROP QUARANTINE, and erase again", name)));
    }
    if (RetainsLookedUpRows(table.manifest())) {
      doubts_.push_back(
          Error(kErasureIncomplete,
                fmt::format("the stream state of `{}` may hold values that it has looked up", name))
              .Help(fmt::format("rebuild it with --full-refresh {}, and erase again", name)));
    }
    if (!HasEmptiedPartition(*table.snapshot())) return;
    doubts_.push_back(
        Error(kErasureIncomplete,
              fmt::format("the log of `{}` still names a partition that an erasure has emptied", name))
            .Help("its values go when those commits expire, after the table's delta.logRetentionDuration"));
  } catch (const Error& error) {
    report_.gaps.push_back(
        error.code() == kErasureIncomplete
            ? error
            : error.While(fmt::format("erasing from `{}`", stored.table->definition().name)));
  }

  // Returns whether the table is a sink's outbox.
  bool NoteSink(const Table& table) {
    const std::string& name = table.definition().name;
    if (table.manifest().outbox) report_.sinks.insert(name.substr(0, name.rfind(kOutboxSuffix)));
    return table.manifest().outbox.has_value();
  }

  void VacuumOnceRead(const WarehouseTable& stored) const {
    Table& table = *stored.table;
    for (int pauses = 0;; ++pauses, std::this_thread::sleep_for(kPause)) {
      try {
        VacuumStored(workspace_, stored.name, table, {.retain_ms = 0},
                     [&] { CheckStreamsHaveRead(tables_, *table.snapshot(), table.definition().name); });
        return;
      } catch (const Error& error) {
        if (error.code() != kErasureIncomplete || pauses == kMostPauses) throw;
      }
    }
  }

  // Nothing tells whether the other versions of a key are the same person's, as after a change of address.
  void NoteOtherVersions(const Table& target, const BatchPtr& keys) {
    for (int64_t row = 0; row < keys->num_rows(); ++row) {
      if (ReadKeyHistory(target, keys->Slice(row, 1)).versions->num_rows() == 0) continue;
      const std::string& name = target.definition().name;
      return doubts_.push_back(
          Error(kErasureIncomplete, fmt::format("`{}` keeps the versions with other values where {}", name,
                                                DescribeRow(*keys, row)))
              .Help("if those are the same person's, erase that key"));
    }
  }

  // A table that is made from no column of the source, such as one of counts, shows no value of the key's
  // rows.
  void CleanReader(const KeyTrail::ReaderWithoutKey& reader) {
    Table& table = *reader.table->table;
    table.Update();
    const std::string& name = table.definition().name;
    const bool has_state = HasState(table.manifest());
    const bool is_view = table.manifest().kind == StoredKind::kMaterializedView;
    const Error gap(kErasureIncomplete,
                    fmt::format("`{}` is made from `{}`, and may show its values without the key", name,
                                reader.source->table->definition().name));
    if (std::ranges::count(report_.gaps, gap.message(), &Error::message) > 0) return;
    if (IsStaleView(table))
      return report_.gaps.push_back(gap.Help("run the pipeline, which refreshes it, and erase again"));
    if ((is_view || has_state || CountQuarantined(table) > 0) &&
        !inputs_.contains(InputKeyOf(reader.table->name))) {
      CheckStatementMayWrite(workspace_, reader.table->name, table);
      EraseFrom(*reader.table, {});
    }
    if (!reader.input.is_shown) return;
    const bool is_sink = NoteSink(table);
    if (has_state || !(is_view || (is_sink && table.snapshot()->files().empty())))
      doubts_.push_back(
          gap.Help(fmt::format("erase its rows by a column of its own: lakefold erase {1}{0}{1} COLUMN=VALUE",
                               name, is_sink ? "'" : "")));
  }

  void Search(const KeyTrail::InSource& source) {
    const auto add = [](std::vector<std::string>& list, const std::string& entry) {
      if (std::ranges::count(list, entry) == 0) list.push_back(entry);
    };
    try {
      if (source.key && !source.input.files.is_null()) {
        for (const std::string& path :
             FilesWithKey(workspace_.context, FileReadOf(source.input.files), source.key, evaluator_))
          add(report_.files, path);
        return;
      }
    } catch (const Error& error) {
      if (error.code() == kPathNotFound) return;
    }
    add(report_.sources, source.input.key);
  }

  Workspace& workspace_;
  const Evaluator evaluator_;
  const WarehouseTables tables_;
  KeysByInput inputs_;
  ErasureReport report_;
  std::vector<Error> doubts_;  // Only the user can tell whether these have been dealt with.
};

}  // namespace

ErasureReport Erase(Workspace& workspace, const Namespace& names, const TableName& table,
                    std::span<const std::string> key) {
  WarehouseTables tables = OpenAllTables(workspace, names);
  if (!tables.contains(InputKeyOf(table))) throw workspace.catalog.NotFound(table, names);
  return Eraser(workspace, std::move(tables)).Run(table, key);
}

}  // namespace lakefold
