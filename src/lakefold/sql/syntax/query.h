#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lakefold/base/error.h"
#include "lakefold/sql/values/type.h"

// The syntax tree of expressions and queries. Nodes are immutable once parsed, and may be shared.
namespace lakefold::sql {

struct Expr;
struct From;
struct Query;
using ExprPtr = std::shared_ptr<const Expr>;
using FromPtr = std::shared_ptr<const From>;
using QueryPtr = std::shared_ptr<const Query>;

// One word of a name, without its quotes, in the letter case in which it was written.
struct Identifier {
  std::string text;
  Span span;
};

// A name with dots between its parts, as in `catalog.schema.table` or `address.town`.
struct Name {
  std::vector<std::string> parts;
  Span span;

  std::string ToString() const;
};

// A property or an option. Its value is text, whichever kind of literal gave it; a bare key has "true".
struct Option {
  std::string key;
  std::string value;
  Span span;
};

struct SortKey {
  ExprPtr expr;
  bool descending = false;
  bool nulls_first = true;
};

struct FrameBound {
  enum class Side { kPreceding, kCurrentRow, kFollowing };
  Side side = Side::kCurrentRow;
  ExprPtr offset;  // Null if unbounded.
};

struct Frame {
  bool rows = false;  // True for ROWS, false for RANGE.
  FrameBound start;
  FrameBound end;
};

struct Window {
  std::optional<Identifier> reference;  // The name in `OVER w`. The other fields are then empty.
  std::vector<ExprPtr> partition_by;
  std::vector<SortKey> order_by;
  std::optional<Frame> frame;
};

// What may go with the arguments of an aggregate or window function.
struct CallClauses {
  bool distinct = false;
  bool ignore_nulls = false;
  std::vector<SortKey> within_group;
  ExprPtr filter;
  std::optional<Window> over;
};

// The comment on each kind shows its syntax in terms of the fields of Expr.
enum class ExprKind {
  kLiteral,     // `text` read as `type`; an interval's text is its months or microseconds.
  kColumn,      // `name`.
  kStar,        // `name.* EXCEPT (names)`.
  kOperator,    // `text`, such as "+", "and", "in", "like" or "[]", on `args`.
  kCall,        // `text(args) clauses`, with `text` in lower case.
  kCase,        // `args` are a subject if `text` is "of", then each WHEN and THEN, then any ELSE.
  kCast,        // `args[0]` to `type`; `text` is "cast" or "try_cast".
  kField,       // `args[0].text`.
  kJsonPath,    // `args[0]:path`, whose steps are the other `args`: names, literals or stars.
  kLambda,      // `names -> args[0]`.
  kAlias,       // `args[0] AS names`.
  kNamed,       // `text => args[0]`.
  kSubquery,    // `(query)`.
  kExists,      // `EXISTS (query)`.
  kInSubquery,  // `args[0] IN (query)`.
};

struct Expr {
  ExprKind kind = ExprKind::kLiteral;
  Span span;
  std::string text;
  std::vector<ExprPtr> args;
  Type type;
  Name name;
  std::vector<Name> names;
  QueryPtr query;
  std::shared_ptr<const CallClauses> clauses;
  int height = 1;
  // For a statement's clause or ParseExpression's result, this is its text with parameters filled in.
  std::string sql;
};

enum class JoinKind { kInner, kLeft, kRight, kFull, kSemi, kAnti };

// The comment on each kind shows its syntax in terms of the fields of From.
enum class FromKind {
  kTable,        // `name`, which may be ``format.`path` ``.
  kFunction,     // `name(args)`.
  kSubquery,     // `(query)`.
  kJoin,         // `left join right ON condition`, or `USING (columns)`.
  kLateralView,  // `left LATERAL VIEW [OUTER] args[0]`; OUTER makes `join` kLeft.
  kPivot,        // `left PIVOT (args FOR columns IN (values))`.
  kUnpivot,      // `left UNPIVOT (args FOR columns[0] IN (values))`; INCLUDE NULLS makes `join` kLeft.
};

struct From {
  FromKind kind = FromKind::kTable;
  Span span;
  std::optional<Identifier> alias;
  std::vector<Identifier> column_aliases;

  Name name;
  bool stream = false;
  std::vector<Option> options;
  ExprPtr version;
  ExprPtr timestamp;
  std::vector<ExprPtr> args;
  QueryPtr query;
  bool lateral = false;

  FromPtr left;
  FromPtr right;
  JoinKind join = JoinKind::kInner;
  bool natural = false;
  ExprPtr condition;
  std::vector<Identifier> columns;
  std::vector<ExprPtr> values;
  std::optional<std::vector<ExprPtr>> pivot_keys;  // A PIVOT's GROUP BY; by default, all unused columns.
};

struct GroupBy {
  bool all = false;
  std::vector<ExprPtr> keys;
  // ROLLUP, CUBE and GROUPING SETS give these sets, each as positions in `keys`.
  std::vector<std::vector<size_t>> sets;
};

struct NamedWindow {
  Identifier name;
  Window window;
};

struct Select {
  bool distinct = false;
  std::vector<ExprPtr> items;
  FromPtr from;
  ExprPtr where;
  std::optional<GroupBy> group_by;
  ExprPtr having;
  std::vector<NamedWindow> windows;
  ExprPtr qualify;
};

struct CommonTable {
  Identifier name;
  std::vector<Identifier> columns;
  QueryPtr query;
};

enum class QueryKind { kSelect, kValues, kUnion, kIntersect, kExcept, kStep };

// The steps of the pipe syntax that no SELECT can express. They apply `select.items` to `select.from`.
// kLookBack has no syntax: it adds columns, and finds their names as a WHERE step would.
enum class PipeStep { kSet, kPut, kDrop, kDropIfExists, kRename, kDistinctOn, kLookBack };

// How a set operation pairs the columns of its operands.
enum class Matching { kByPosition, kByName, kByNameWithNulls };

struct Query {
  QueryKind kind = QueryKind::kSelect;
  Span span;
  std::vector<CommonTable> with;
  Select select;
  std::vector<std::vector<ExprPtr>> rows;  // The rows of VALUES.
  std::vector<QueryPtr> operands;          // The two or more operands of a set operation.
  bool all = false;
  std::vector<SortKey> order_by;
  ExprPtr limit;
  ExprPtr offset;
  bool piped = false;           // Whether this is a step of the pipe syntax, which passes qualifiers on.
  bool keeps_left_out = false;  // Whether a later step sees the columns that this SELECT does not give.
  PipeStep step = PipeStep::kSet;
  Matching matching = Matching::kByPosition;
  std::vector<std::string> marks;  // From `|> MARK m`: column qualifiers that outlast an alias.
  std::string shared_as;           // From `|> SHARE s`: queries with one such name share random values.
  // For a statement's query, this is its text with parameters filled in, which ParseQuery reads back.
  std::string sql;
};

// Makes a reference to the column called exactly `name`, whatever characters that has.
ExprPtr ColumnExpr(std::string name, Span span = {});
// Makes `CAST(value AS type)`.
ExprPtr CastExpr(ExprPtr value, const arrow::DataType& type);
// Makes `SELECT * FROM from`.
QueryPtr SelectAll(FromPtr from);

}  // namespace lakefold::sql
