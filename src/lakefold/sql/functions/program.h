#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lakefold/sql/functions/row_conditions.h"
#include "lakefold/sql/plan/plan.h"

namespace lakefold::sql {

class UserFunctions;

// A resolved expression. Two that mean the same have the same `sql`. That SQL has exactly the storage type of
// `type`, and needs no brackets around it.
struct Typed {
  bool is_null() const { return constant && constant->is_null(); }

  Type type;
  std::string sql;
  std::optional<Value> constant;
  std::string name;
  Span span;
  bool named = false;     // Whether `name` is a column's or an alias, and so can name a struct's field.
  bool fallible = false;  // Whether it may throw, and so must not run for a row that is filtered out.
};

using Typeds = std::vector<Typed>;

struct KernelOptions {
  bool sees_nulls = false;
  bool is_volatile = false;
};

// The plan being built, and the ways to make expressions in it.
class Program {
 public:
  explicit Program(Session session, const UserFunctions* user_functions = nullptr)
      : session_(std::move(session)), user_functions_(user_functions) {}

  const Session& session() const { return session_; }
  bool is_ansi() const { return session_.is_ansi; }
  void set_ansi(bool is_ansi) { session_.is_ansi = is_ansi; }
  Plan& plan() { return *plan_; }
  const std::shared_ptr<Plan>& shared_plan() const { return plan_; }
  // Returns a name for DuckDB's SQL that no other column or scan has.
  std::string NewName() { return "c" + std::to_string(++names_); }
  // Counts generated SQL against a limit, so that a query whose text multiplies itself is refused early.
  void Spend(size_t bytes, const Span& span);

  Typed Constant(const Type& type, const Value& value);
  // Makes a kernel that calls `apply`, or calls it now if all `args` are constant. `label` tells apart
  // different kernels that are applied to the same arguments.
  Typed Apply(std::string_view label, const Span& span, const Type& type, const Typeds& args,
              std::function<Value(Args)> apply, KernelOptions options = {});
  // Makes a call of the user's function `name`, if there is one.
  std::optional<Typed> CallUserFunction(std::string_view name, const Span& span, const Typeds& args);
  // Makes a call of a function that takes whole batches. `label` tells it from other such functions.
  Typed CallOnBatches(std::string_view label, std::shared_ptr<const UserFunction> function, const Span& span,
                      const Typeds& args);

  // All casts keep the value's name and span. The caller must have checked that the types allow the cast.
  Typed Cast(const Typed& value, const Type& type);
  Typed TryCast(const Typed& value, const Type& type);
  // Casts by the rules of ANSI mode whatever the session's, as storing a value does.
  Typed StrictCast(const Typed& value, const Type& type);

  // Returns the type to which all `values` can be cast. If there is none, the error calls them `what`.
  Type UnifiedType(const Typeds& values, std::string_view what) const;
  // Returns the type in which two values are compared. Outside ANSI mode that differs from their unified
  // type.
  Type ComparedType(const Typed& a, const Typed& b, std::string_view what) const;
  // Returns a value that DuckDB orders as Spark orders `value`. Throws for maps and variants.
  Typed Orderable(const Typed& value);

  bool reorders = false;  // Whether there is a join or a subquery, whose rows DuckDB may give in any order.
  int depth = 0;          // How many queries, views and expressions the binder is now inside.
  int volatile_calls = 0;
  int outer_references = 0;
  RowConditions row_conditions;
  std::map<std::string, std::shared_ptr<struct SharedRows>> shared_rows;  // BindShared's results, by key.

 private:
  // Makes a call of `kernel`. `passed` is the arguments' SQL, each after a comma. Equal keys share a kernel.
  Typed CallKernel(const std::string& key, Kernel kernel, const std::string& passed, bool is_volatile);

  Session session_;
  const UserFunctions* user_functions_;
  std::shared_ptr<Plan> plan_ = std::make_shared<Plan>();
  std::map<std::string, const Kernel*> kernels_;
  int names_ = 0;
  size_t spent_bytes_ = 0;
};

// Puts the SQL of `args` into `pattern`: `$0` to `$9` stand for one each, and `$*` for all, joined by commas.
std::string FillIn(std::string_view pattern, const Typeds& args);
// Makes an expression that DuckDB evaluates itself, without a kernel. `pattern` is as for FillIn.
Typed Native(const Type& type, std::string_view pattern, const Typeds& args);
std::vector<std::string> SqlOf(const Typeds& values);
Typed StructOf(const Typeds& fields);
Typed FieldOf(const Typed& value, size_t index);
// Makes an AND or an OR. An operand that may fail is evaluated only if those before it leave the answer open.
Typed Junction(const Typeds& operands, bool is_or);
// Makes a CASE from conditions and results in turn, and then any ELSE. The results must have one type.
Typed Choice(const Typeds& parts);

}  // namespace lakefold::sql
