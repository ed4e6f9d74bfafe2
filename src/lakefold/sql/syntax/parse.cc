#include "lakefold/sql/syntax/parse.h"

#include <arrow/type.h>

#include "lakefold/base/text.h"
#include "lakefold/sql/syntax/parser.h"
#include "lakefold/sql/values/errors.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold::sql {
namespace {

template <typename Read>
auto ParseWhole(ExpandedText text, Read read) {
  Parser parser(std::move(text));
  auto result = std::invoke(read, parser);
  parser.ExpectEnd();
  return result;
}

ExpandedText WholeText(const SourcePtr& source) { return {{source, 0, source->text.size()}, nullptr}; }

std::string_view WithoutQuotes(std::string_view text, std::string_view quotes) {
  text = Trim(text);
  const bool quoted =
      text.size() > 1 && quotes.find(text[0]) != std::string_view::npos && text.back() == text[0];
  return quoted ? text.substr(1, text.size() - 2) : text;
}

// Takes `word` and the white space before it from the start of `text`, unless it is part of a longer word.
bool ConsumeWord(std::string_view& text, std::string_view word) {
  std::string_view rest = Trim(text);
  if (!Consume(rest, word) || (!rest.empty() && !IsSpace(rest[0]) && rest[0] != '\'')) return false;
  text = rest;
  return true;
}

// SET is not split into tokens: its value is all that follows the equals sign. As in Spark, the parameter
// that it defines keeps the value's quotes, so that `${name}` can stand for a string.
std::optional<Set> AcceptSet(std::string_view text, Parameters* parameters) {
  if (!Consume(text, "SET") || (!text.empty() && !IsSpace(text[0]))) return std::nullopt;
  const size_t equals = text.find('=');
  if (std::string_view rest = text; equals == std::string_view::npos) {
    if (ConsumeWord(rest, "CATALOG") && !Trim(rest).empty()) return std::nullopt;
    if (ConsumeWord(rest, "TIME") && ConsumeWord(rest, "ZONE"))
      return Set{"spark.sql.session.timeZone", std::string(WithoutQuotes(rest, "'\""))};
  }
  Set set{std::string(WithoutQuotes(text.substr(0, equals), "`'\""))};
  if (equals == std::string_view::npos) return set;
  set.value = WithoutQuotes(text.substr(equals + 1), "`'\"");
  if (parameters != nullptr) (*parameters)[set.key] = WithoutQuotes(text.substr(equals + 1), "`");
  return set;
}

// Whether a parameter stands by itself in a dataset's list of columns: not in a name, a string or inner
// brackets.
bool StandsInList(const Span& parameter, const Span& list) {
  if (!list.file || parameter.begin < list.begin || parameter.end > list.end) return false;
  const std::string_view text = parameter.file->text;
  size_t at = list.begin;
  int depth = 0;
  for (; at < parameter.begin; at = std::max({EndOfQuoted(text, at), EndOfComment(text, at), at + 1}))
    depth += text[at] == '(' ? 1 : text[at] == ')' ? -1 : 0;
  return at == parameter.begin && depth == 1 && !IsNameByte(text[at - 1]) && !IsNameByte(text[parameter.end]);
}

// Anywhere but in such a list, empty text could change a path, a name or a filter unseen.
Statement ParseWithUnbound(const ExpandedText& text) {
  Statement statement;
  try {
    statement = ParseWhole(text, &Parser::ReadStatement);
  } catch (const Error&) {
    throw Error(text.unbound().front());
  }
  const auto* const dataset = std::get_if<CreateDataset>(&statement.node);
  for (const Error& error : text.unbound()) {
    if (dataset == nullptr || !StandsInList(error.span(), dataset->list_span)) throw Error(error);
    statement.warnings.push_back(error.Note("in a list of columns it counts as empty"));
  }
  return statement;
}

Statement ParseOne(const Span& span, Parameters* parameters) {
  ExpandedText text(span, parameters);
  if (!text.unbound().empty()) return ParseWithUnbound(text);
  if (auto set = AcceptSet(text.text(), parameters)) return {std::move(*set), span};
  return ParseWhole(std::move(text), &Parser::ReadStatement);
}

}  // namespace

SourcePtr MakeSource(std::string name, std::string text) {
  return std::make_shared<SourceFile>(SourceFile{std::move(name), std::move(text)});
}

std::vector<Statement> ParseScript(const SourcePtr& source, Parameters& parameters) {
  std::vector<Statement> statements;
  for (const Span& span : SplitScript(source)) statements.push_back(ParseOne(span, &parameters));
  return statements;
}

Statement ParseStatementOfScript(const Span& span, Parameters& parameters) {
  return ParseOne(span, &parameters);
}

std::optional<Name> DefinedName(const Span& span, const Parameters& parameters) try {
  return Parser(ExpandedText(span, &parameters)).ReadDefinedName();
} catch (const Error&) {
  return std::nullopt;
}

Statement ParseStatement(const SourcePtr& source) {
  const std::vector<Span> spans = SplitScript(source);
  if (spans.empty()) throw Error(kSyntaxError, "there is no statement");
  if (spans.size() > 1) throw Error(kSyntaxError, "expected one statement, but here is another").At(spans[1]);
  return ParseOne(spans[0], nullptr);
}

QueryPtr ParseQuery(const SourcePtr& source) {
  return ParseWhole(WholeText(source), &Parser::ReadWholeQuery);
}

ExprPtr ParseExpression(const SourcePtr& source) {
  return ParseWhole(WholeText(source), &Parser::ReadWholeExpr);
}

TypePtr ParseType(const SourcePtr& source) {
  return ToArrow(ParseWhole(WholeText(source), &Parser::ReadType));
}

Type ParseTypeOrSchema(const SourcePtr& source) {
  return ParseWhole(WholeText(source), [](Parser& parser) {
    const bool is_type = parser.IsAny("< (", 1) || parser.Peek(1).kind == TokenKind::kEnd;
    return is_type ? parser.ReadType() : parser.ReadSchema();
  });
}

SchemaPtr ParseSchema(const SourcePtr& source) {
  return arrow::schema(ToArrow(ParseWhole(WholeText(source), &Parser::ReadSchema))->fields());
}

std::vector<std::pair<Name, TypePtr>> ParseSchemaHints(const SourcePtr& source) {
  return ParseWhole(WholeText(source), [](Parser& parser) {
    return parser.List([&] {
      Name name = parser.ExpectName();
      return std::pair(std::move(name), ToArrow(parser.ReadType()));
    });
  });
}

Name ParseName(const SourcePtr& source) { return ParseWhole(WholeText(source), &Parser::ExpectName); }

}  // namespace lakefold::sql
