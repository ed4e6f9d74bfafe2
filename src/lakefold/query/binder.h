#pragma once

#include <deque>
#include <optional>

#include "lakefold/query/changes/change_follower.h"
#include "lakefold/query/expectations.h"
#include "lakefold/query/joined_rows.h"
#include "lakefold/query/look_back.h"
#include "lakefold/query/rescued_values.h"
#include "lakefold/query/retained_rows.h"
#include "lakefold/query/sources.h"

namespace lakefold {

// What is true of a query together with its views.
struct QueryFacts {
  // This is an operation that needs state, if any does, and by preference one that can take rows back.
  std::optional<sql::StatefulOperation> state;
  bool deterministic = true;
  bool is_random = false;
  bool reads_time_of_day = false;
  ChangeShape changes;  // It is set only after Binder::BindFlow(), and Include() leaves it alone.

  void Include(const QueryFacts& other);
};

// A compiled query. Nothing is read before the rows of `run()` are pulled, and it may be called again.
struct BoundQuery : QueryFacts {
  SchemaPtr schema;
  std::function<Stream()> run;
};

// Compiles queries against the current batch of their sources. It must outlive their rows.
class Binder {
 public:
  Binder(const Sources& sources, Evaluator evaluator) : sources_(sources), evaluator_(std::move(evaluator)) {}

  const Evaluator& evaluator() const { return evaluator_; }
  Expectations& expectations() { return expectations_; }

  // Has later bindings of a dataset's query add the columns that its expectations need (query/look_back.h).
  void ServeExpectations(const LinkedQuery& query, const sql::CreateDataset& dataset);
  // Gives the rows of such a query the dataset's columns, and checks its expectations. `rows` have its names.
  Stream Checked(const LinkedQuery& query, const Stream& rows, const sql::CreateDataset& dataset,
                 const std::string& name);

  // Guards all later queries against unseen rescued values. Returns the guard, for its further checks.
  RescuedValues& GuardRescuedValues(const LinkedQuery& source, const sql::CreateDataset& target,
                                    const sql::AutoCdc* clauses) {
    return rescued_.emplace(source, target, clauses);
  }

  // Binds a flow's query, and has it and all later queries keep the meaning of decoded changes as far as
  // `needs` asks for that. `clauses` is null if the flow appends. The result may end with riders.
  BoundQuery BindFlow(const LinkedQuery& query, const ChangeNeeds& needs, const sql::AutoCdc* clauses);
  // After BindFlow(), says how changes are followed. Otherwise it is null.
  const Following* following() const { return following_ ? &*following_ : nullptr; }
  bool follows_changes() const { return following_ && following_->reach != Following::Reach::kNone; }

  BoundQuery Bind(const LinkedQuery& query);
  // Binds another text over the inputs of `query`.
  BoundQuery BindText(const LinkedQuery& query, const sql::QueryPtr& text) { return Bind(query, {}, text); }
  // Binds the query as if `leaf` were a stream, to find out what state it would then need.
  BoundQuery BindAsIfStream(const LinkedQuery& query, const Input& leaf);
  // Binds a query that needs state, for its result over all rows that its streams have ever brought.
  BoundQuery BindOverAll(const LinkedQuery& query, RetainedRows& retained);
  // Binds such a query for only the rows that the current batch adds to its result.
  BoundQuery BindAdded(const LinkedQuery& query, RetainedRows& retained);
  // Does what BindAdded() does, and also gives each row that the batch takes out of the result and replaces
  // by no other with the same `keys`. A last column, kIsGoneColumn, tells those.
  BoundQuery BindAddedAndGone(const LinkedQuery& query, RetainedRows& retained,
                              const std::vector<sql::Name>& keys);
  // Has later queries over retained rows keep their streams' rows as they are after meeting their lookups.
  void RetainJoinedRows(const LinkedQuery& query);
  // Returns the text that stands for the query where it reads retained rows.
  const sql::QueryPtr& TextOverRetained(const LinkedQuery& query) const;
  // Whether a query joins a stream to lookups in a way that RetainJoinedRows() could not split off.
  bool has_unsplit_join() const { return has_unsplit_join_; }
  // Has later queries read, in place of the rows that a batch takes back, the whole records that follow them.
  void ReadRests() { reads_rests_ = true; }
  // Does what BindAdded() does at the cost of the batch alone, if only one DISTINCT needs state.
  std::optional<BoundQuery> BindNewKeys(const LinkedQuery& query, RetainedRows& retained);
  // After BindNewKeys(), says how the query uses each stream that it reads only once, by the stream's name.
  const std::map<std::string, sql::TableUse>& stream_uses() const { return stream_uses_; }

  // Returns a lookup that retained rows are joined to, and so see as it is now, or null if there is none.
  const Input* late_lookup() const { return late_lookup_; }

  // Returns a resolver for a statement that reads the inputs of `query`.
  sql::Resolver ResolverFor(const LinkedQuery& query);

  // Returns a resolver for an IncrementalQuery. A stream stands for all its rows so far, with the current
  // batch as their change. `describe` adds what is known of any other input.
  using Describer = std::function<sql::QueryInput(const Input&, sql::QueryInput)>;
  sql::Resolver ChangeResolverFor(const LinkedQuery& query, RetainedRows& retained, Describer describe);

 private:
  // Says what rows a stream stands for. Without `retained`, it stands for the current batch.
  struct Scope {
    RetainedRows* retained = nullptr;
    RetainedRows::Rows rows = RetainedRows::Rows::kAll;
    const Input* as_stream = nullptr;
    Describer describe;  // It is set only for an IncrementalQuery.
    ChangeFollower* follower = nullptr;
    bool is_view = false;
    std::optional<bool> is_ansi;  // A view has its own setting.

    sql::QueryInput Watched(const sql::QueryInput& table, const BoundQuery& view) const {
      return follower != nullptr ? follower->Watched(table, view.changes, "") : table;
    }
    sql::QueryInput Substitute(const std::string& stream, const sql::QueryInput& batch) const {
      return describe ? retained->Changing(stream, batch) : retained->Substitute(stream, batch, rows);
    }
  };

  const sql::QueryPtr& TextOf(const LinkedQuery& query) const;
  // `text` may stand in for the query's own, and must read no other inputs.
  BoundQuery Bind(const LinkedQuery& query, Scope scope, sql::QueryPtr text = nullptr);
  BoundQuery Bind(const LinkedQuery& query, Scope scope, const sql::QueryPtr& text,
                  ChangeFollower::Form form);
  BoundQuery BindOverBoth(const LinkedQuery& query, RetainedRows& retained, const std::string& text,
                          bool numbers_columns);
  sql::QueryInput ResolveJoinedRows(const LinkedQuery& query, size_t index, const Scope& scope);
  std::optional<ProbedQuery> Probe(const LinkedQuery& query, const sql::QueryPtr& text,
                                   const SplitQuery* split);
  sql::Resolver ResolverFor(const LinkedQuery& query, const Scope& scope, QueryFacts& facts);
  sql::QueryInput Guarded(const Input& input, const sql::QueryInput& table);
  sql::QueryInput ResolveLeaf(const Input& input, const sql::QueryInput& table, const Scope& scope) const;
  sql::QueryInput Resolve(const Input& input, const Scope& scope, QueryFacts& facts);
  BoundQuery BindView(const Input& input, Scope scope);

  const Sources& sources_;
  const Evaluator evaluator_;
  Expectations expectations_;
  std::optional<RescuedValues> rescued_;
  QueryFacts statement_facts_;
  const Input* late_lookup_ = nullptr;
  struct Split {
    SplitQuery query;
    std::vector<std::string>
        names;                // The columns of the original, whose default names the rest may not give.
    size_t first_number = 0;  // The joins of all queries and views are numbered through.
  };
  std::map<const LinkedQuery*, Split> splits_;
  std::map<const LinkedQuery*, std::optional<LookBack>> look_backs_;
  size_t join_count_ = 0;
  bool has_unsplit_join_ = false;
  bool reads_rests_ = false;
  std::optional<Following> following_;
  std::deque<ChangeFollower> followers_;
  std::map<std::string, sql::TableUse> stream_uses_;
};

}  // namespace lakefold
