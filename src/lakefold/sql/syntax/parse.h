#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "lakefold/sql/syntax/statement.h"

// These functions turn Spark SQL text into syntax trees. They throw kSyntaxError, kUnsupported or
// kLimitExceeded, pointing at the text.
namespace lakefold::sql {

using SourcePtr = std::shared_ptr<const SourceFile>;
using Parameters = std::map<std::string, std::string, std::less<>>;

inline constexpr size_t kMaxStatementBytes = size_t{16} << 20;
// This limits how deeply brackets, subqueries and types may lie inside one another.
inline constexpr int kMaxNesting = 128;
// This limits operators or joins in a row. AND, OR, `||` and UNION ALL may go on for any length.
inline constexpr int kMaxChain = 500;

SourcePtr MakeSource(std::string name, std::string text);

// Statements end at a semicolon or at the end of a notebook's cell. `${name}` is replaced from `parameters`,
// to which each SET adds; spans still point at the text as written.
std::vector<Statement> ParseScript(const SourcePtr& source, Parameters& parameters);
// Parses one of the spans that SplitScript() gives, as ParseScript() would.
Statement ParseStatementOfScript(const Span& span, Parameters& parameters);
// Returns the dataset that a statement defines or fills, if its start tells that. The rest may be faulty.
std::optional<Name> DefinedName(const Span& span, const Parameters& parameters);

// Each of these reads the whole text as one construct, and replaces no parameters.
Statement ParseStatement(const SourcePtr& source);
QueryPtr ParseQuery(const SourcePtr& source);
ExprPtr ParseExpression(const SourcePtr& source);
TypePtr ParseType(const SourcePtr& source);
// Reads `id INT NOT NULL, home STRUCT<city: STRING>`, or one STRUCT type.
SchemaPtr ParseSchema(const SourcePtr& source);
// Reads a type or a schema, as from_json accepts either. A schema becomes a struct.
Type ParseTypeOrSchema(const SourcePtr& source);
// Reads `id BIGINT, home.zip STRING`, which is like a schema except that a name may lead into a struct.
std::vector<std::pair<Name, TypePtr>> ParseSchemaHints(const SourcePtr& source);
// Reads a dotted name such as `catalog.schema.table`, whose parts may be in back quotes.
Name ParseName(const SourcePtr& source);

}  // namespace lakefold::sql
