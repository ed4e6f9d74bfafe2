#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lakefold/sql/syntax/cursor.h"

namespace lakefold::sql {

// A recursive-descent parser that never backtracks. As in Spark, hardly any word is reserved. Each Read
// method starts at the first token of its construct, unless it says otherwise.
class Parser : public TokenCursor {
 public:
  using TokenCursor::TokenCursor;

  Statement ReadStatement();
  // Reads only as much of a definition as tells its dataset, or its flow's target.
  Name ReadDefinedName();
  // These two also keep the text that they read, in the node's `sql`.
  QueryPtr ReadWholeQuery();
  ExprPtr ReadWholeExpr();
  Type ReadType();
  Type ReadSchema();

 private:
  using Node = std::shared_ptr<Expr>;
  using FromNode = std::shared_ptr<From>;
  using QueryNode = std::shared_ptr<Query>;

  // parse_type.cc
  std::vector<Field> ReadFields();
  Type ReadDecimalType();
  Type ReadIntervalType();

  // parse_literal.cc
  Node AcceptLiteral();
  Node Literal(size_t start, Type type, std::string text);
  Node ReadNumber();
  Node ReadInterval();

  // parse_expression.cc
  Node Finish(size_t start, Expr expr);
  Node Operator(size_t start, std::string name, std::vector<ExprPtr> operands);
  void NoteHeight(int height);
  Node ReadExpr();
  std::vector<ExprPtr> ReadExprs();
  Node ReadJunction(std::string_view word);
  Node ReadNegation();
  Node ReadPredicate(size_t start, Node value);
  Node ReadIs(size_t start, const Node& value);
  Node ReadLike(size_t start, const Node& value);
  Node ReadIn(size_t start, const Node& value);
  Node ReadBinary(int lowest_precedence = 0);
  Node ReadUnary();
  Node ReadPostfix();
  Node ReadJsonPath(size_t start, const Node& value);
  Node ReadPrimary();
  Node ReadBrackets();
  Node ReadSubquery(size_t start, Expr expr);
  Node ReadStar(size_t start, Name qualifier);
  Node ReadCase();
  Node ReadAliased();
  std::vector<Name> ReadNames();

  // parse_call.cc
  Node ReadCall(size_t start, const Name& name);  // Starts at the opening bracket.
  bool AcceptWordedArguments(Expr& call);
  void ReadTrimArguments(Expr& call);
  Node ReadArgument();
  void ReadCallClauses(CallClauses& clauses);
  Window ReadWindow();
  FrameBound ReadFrameBound();
  std::vector<SortKey> ReadSortKeys();

  // parse_query.cc
  bool IsQuery(size_t ahead = 0) const;
  QueryNode ReadQuery();
  CommonTable ReadCommonTable();
  QueryNode ReadSetOperations(bool intersections);
  QueryNode ReadQueryTerm();
  void ReadQueryTail(Query& query);
  std::vector<ExprPtr> ReadItems();
  Select ReadSelect();
  GroupBy ReadGroupBy();
  std::vector<std::vector<size_t>> ReadGroupingElement(GroupBy& group_by);
  std::vector<size_t> ReadGroupingSet(GroupBy& group_by);
  static std::vector<std::vector<size_t>> RollUpOrCubeAll(size_t keys, bool cube, const Span& span);

  // parse_pipe.cc
  QueryNode StepOver(size_t start, FromPtr from);
  QueryNode ReadPipeSteps(QueryNode query);
  QueryNode ReadStep(const FromPtr& input);
  bool AcceptSelectStep(Query& step);
  void ReadStepKeys(Select& select);
  bool AcceptColumnStep(Query& step);
  Node ReadStepAssignment();
  QueryNode ReadSetStep(const QueryNode& input);

  // parse_from.cc
  FromNode ReadFrom();
  FromNode Extend(size_t start, FromPtr left, From extension);
  FromNode ReadJoins();
  std::optional<From> AcceptExtension();  // Reads a join, a PIVOT or an UNPIVOT, if one comes next.
  std::optional<From> AcceptJoin();
  From ReadLateralView();
  From ReadPivot();
  From ReadUnpivot();
  FromNode ReadRelation();
  From ReadSource();
  From ReadValues();
  From ReadAsOf();
  void ReadTableSuffixes(From& from);
  bool IsAlias() const;
  void AcceptAlias(From& from);
  std::vector<Identifier> ReadIdentifiers();  // Reads a list of names in brackets.
  std::vector<Option> ReadOptions();

  // parse_definition.cc
  CreateDataset ReadDataset();  // Starts after CREATE.
  void ReadDatasetKind(CreateDataset& dataset);
  void ReadTableElement(CreateDataset& dataset);
  bool AcceptKeyConstraint();
  Expectation ReadExpectation(Identifier name);
  ColumnDefinition ReadColumnDefinition();
  void ReadGenerated(ColumnDefinition& column);
  bool AcceptDatasetClause(CreateDataset& dataset);
  RefreshPolicy ReadRefreshPolicy();

  // parse_flow.cc
  CreateFlow ReadCreateFlow();
  CreateFlow ReadFlowBody(std::optional<Name> target);
  std::optional<Replacing> AcceptReplacing();
  AutoCdc ReadAutoCdc();
  void ReadCdcSource(AutoCdc& cdc);
  void ReadCdcFilter(AutoCdc& cdc);
  bool AcceptCdcClause(AutoCdc& cdc);
  ExprPtr ReadSequence();
  Storing ReadStoring();
  ColumnList ReadColumnList(size_t clause_start);

  // parse_statement.cc
  decltype(Statement::node) ReadStatementNode();
  Name ReadTableName();
  bool IsModifyAfterWith() const;
  Modify ReadModify();
  decltype(Statement::node) ReadSetUp();  // Reads CREATE or DROP of a catalog, a schema or a volume.
  ShowSchemas ReadShowSchemas();
  Modify ReadModifyTarget(Modify::Verb verb);
  Modify ReadInsert();
  Modify ReadUpdateOrDelete();
  Modify ReadMerge();
  MergeClause ReadMergeClause();
  void ReadMergeInsert(MergeClause& clause);
  std::vector<Assignment> ReadAssignments();
  Drop ReadDrop();
  ShowTables ReadShowTables();
  ShowProperties ReadShowProperties();
  Describe ReadDescribe();
  Optimize ReadOptimize();
  Vacuum ReadVacuum();

  // parse_repair.cc
  AlterTable ReadAlterTable();
  Identifier ReadAlteredColumn();
  AlterTable ReadCommentOn();
  Restore ReadRestore();

  // The height of the tallest tree in the query being read. Limiting it bounds every later recursion.
  int tallest_ = 0;
};

}  // namespace lakefold::sql
