#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "lakefold/sql/syntax/query.h"

// The syntax tree of statements. The parser checks only form; the caller decides which clauses go together.
namespace lakefold::sql {

// A list of columns, written `a, b` or `* EXCEPT (a, b)`. A bare `*` is an EXCEPT with no names.
struct ColumnList {
  bool except = false;
  std::vector<Name> names;
  Span span;
};

enum class Storing { kScd1, kScd2, kBitemporal };

// The clauses of AUTO CDC. Each span covers its whole clause, and has no file if the clause is absent.
struct AutoCdc {
  QueryPtr source;  // `FROM t` is given as `SELECT * FROM t`.
  bool from_snapshot = false;
  QueryPtr version_query;
  std::vector<Name> keys;
  Span keys_span;
  // IGNORE NULL UPDATES without a list of columns is given as `*`.
  std::optional<ColumnList> ignore_null_updates;
  ExprPtr delete_when;
  ExprPtr truncate_when;
  ExprPtr sequence_by;  // `SEQUENCE BY a, b` is given as a struct.
  ExprPtr system_sequence_by;
  std::optional<ColumnList> columns;
  Storing stored_as = Storing::kScd1;
  Span stored_as_span;
  std::optional<ColumnList> track_history;
  std::optional<Name> columns_to_update;
};

// `REPLACE USING (keys) SEQUENCE BY sequence_by`, or else `REPLACE WHERE where`.
struct Replacing {
  std::vector<Identifier> keys;
  ExprPtr sequence_by;
  ExprPtr where;
  Span span;
};

// CREATE FLOW, APPLY CHANGES INTO, or the FLOW clause of a streaming table.
struct CreateFlow {
  std::optional<Name> name;
  Name target;
  std::optional<std::string> comment;
  bool once = false;
  // Exactly one of `append` and `auto_cdc` is set.
  QueryPtr append;
  std::optional<AutoCdc> auto_cdc;
  Span span;
  std::optional<Replacing> replacing;  // If this is set, the rows of `append` replace others.
  std::vector<Identifier> depends_on;
};

struct IdentityClause {
  bool always = true;  // True for GENERATED ALWAYS, false for BY DEFAULT.
  int64_t start = 1;
  int64_t step = 1;
};

struct ColumnDefinition {
  Identifier name;
  TypePtr type;  // Null where only a name or a comment is given.
  bool not_null = false;
  std::optional<std::string> comment;
  ExprPtr generated;
  ExprPtr default_value;
  std::optional<IdentityClause> identity;
};

enum class OnViolation { kWarn, kDropRow, kFailUpdate };

struct Expectation {
  Identifier name;
  ExprPtr condition;
  OnViolation on_violation = OnViolation::kWarn;
};

enum class DatasetKind {
  kStreamingTable,    // Also STREAMING LIVE TABLE and INCREMENTAL LIVE TABLE.
  kMaterializedView,  // Also LIVE TABLE.
  kView,              // [STREAMING] LIVE VIEW gives a temporary view.
  kTable,
  kStreamingSchema,  // A mirror, whose flow stands for one into each table.
};

enum class RefreshPolicy { kAuto, kIncremental, kIncrementalStrict, kFull };

// CREATE of a table or a view. Primary and foreign keys, which Databricks does not enforce, are dropped.
struct CreateDataset {
  DatasetKind kind = DatasetKind::kTable;
  Name name;
  bool or_replace = false;
  bool if_not_exists = false;
  bool temporary = false;  // TEMPORARY or PRIVATE.
  std::vector<ColumnDefinition> columns;
  std::vector<Expectation> expectations;
  Span list_span;  // It covers the columns and expectations, with their brackets.
  // These set the types of some columns, and leave the others to the query. Only Python's override_schema
  // does so.
  std::vector<ColumnDefinition> overrides;
  std::optional<std::string> comment;
  std::vector<Option> properties;
  std::vector<Identifier> partitioned_by;
  std::vector<Identifier> cluster_by;  // Empty for AUTO and NONE.
  std::optional<Identifier> location;
  RefreshPolicy refresh_policy = RefreshPolicy::kAuto;
  // At most one of `query` and `flow` is set.
  QueryPtr query;
  std::optional<CreateFlow> flow;
};

// `SET key = value`, with the quotes removed from both. `SET key` and a bare `SET` set nothing.
struct Set {
  std::string key;
  std::optional<std::string> value;
};

// `USE CATALOG c`, or `USE [SCHEMA | DATABASE] [c.]s`.
struct Use {
  bool catalog = false;
  Name name;
};

struct SelectStatement {
  QueryPtr query;
  bool is_explained = false;        // EXPLAIN gives the query's steps in place of its rows.
  std::optional<std::string> file;  // COPY ... TO writes the rows to this file.
};

// `column = value`. The column may be a field of a struct, and DEFAULT is parsed as a column of that name.
struct Assignment {
  Name column;
  ExprPtr value;
};

struct MergeClause {
  enum class When { kMatched, kNotMatched, kNotMatchedBySource };
  enum class Action { kUpdate, kDelete, kInsert };
  When when = When::kMatched;
  ExprPtr condition;
  Action action = Action::kUpdate;
  bool star = false;  // `UPDATE SET *` or `INSERT *`.
  std::vector<Assignment> assignments;
  Span span;
};

// INSERT, UPDATE, DELETE or MERGE. TRUNCATE TABLE is parsed as a DELETE. Engine::CompileEdit translates it.
struct Modify {
  enum class Verb { kInsert, kUpdate, kDelete, kMerge };
  Verb verb = Verb::kInsert;
  Name table;
  std::optional<Identifier> alias;

  bool overwrite = false;
  bool by_name = false;
  std::vector<Identifier> columns;
  QueryPtr query;

  std::vector<Assignment> assignments;
  ExprPtr condition;  // WHERE, or the ON of a merge.
  FromPtr source;
  std::vector<MergeClause> clauses;
  std::vector<CommonTable> with;
};

struct Drop {
  DatasetKind kind = DatasetKind::kTable;
  bool if_exists = false;
  Name name;
};

// CREATE or DROP of a schema. A catalog or a volume needs no statement, so theirs are parsed as a bare SET.
struct ChangeSchema {
  Name name;
  bool drops = false;
  bool if_exists = false;
  bool cascade = false;
};

struct ShowSchemas {
  std::optional<Identifier> catalog;
  std::optional<std::string> like;
};

// ALTER TABLE, or COMMENT ON TABLE. It makes one kind of change.
struct AlterTable {
  Name table;
  std::vector<Option> properties;
  std::vector<Option> unset_properties;
  bool if_exists = false;  // Whether it is no error if what is to be unset or dropped is not there.
  std::optional<std::string> comment;
  std::optional<Identifier> commented_column;  // If this is set, `comment` is the column's.
  std::vector<ColumnDefinition> added_columns;
  std::vector<Identifier> dropped_columns;
  std::optional<std::pair<Identifier, Identifier>> renamed_column;
  std::optional<Identifier> dropped_feature;
  bool drops_quarantine = false;
};

// RESTORE TABLE.
struct Restore {
  Name table;
  QueryPtr earlier;  // It is `SELECT * FROM table`, with the VERSION AS OF or TIMESTAMP AS OF.
};

struct ShowTables {
  std::optional<Name> schema;
  std::optional<std::string> like;
};

struct ShowProperties {
  Name table;
  std::optional<std::string> key;
};

struct Describe {
  enum class What { kColumns, kExtended, kDetail, kHistory };
  What what = What::kColumns;
  Name table;
  std::optional<int64_t> limit;
};

// OPTIMIZE. The parser accepts ZORDER BY and drops it.
struct Optimize {
  Name table;
};

struct Vacuum {
  Name table;
  std::optional<double> retain_hours;
  bool dry_run = false;
};

// Where a statement names a table, ``delta.`path` `` and 'path' both give the parts "delta" and the path.
struct Statement {
  std::variant<CreateDataset, CreateFlow, Set, Use, SelectStatement, Modify, Drop, AlterTable, Restore,
               ShowTables, ShowProperties, Describe, Optimize, Vacuum, ChangeSchema, ShowSchemas>
      node;
  Span span;
  std::vector<Error> warnings;
};

}  // namespace lakefold::sql
