#pragma once

#include <span>
#include <string>
#include <string_view>

#include "lakefold/sql/functions/program.h"
#include "lakefold/sql/values/errors.h"

namespace lakefold::sql {

class Call;

// An entry in the table of built-in functions. A call uses the first entry of its name whose parameters fit.
//
// A signature is `parameter, ... -> result`; with `~>`, the C++ is also called for NULL arguments.
// A parameter may end in `?` (optional), `=default` or `...` (none or more), and is one of:
//   a type           to which the argument is cast implicitly; with `!`, the argument must have it already
//   any, array, map, integer, interval, lambda
//   number           any numeric type; a string is read as a double
//   regex, pattern   a string that, if constant, is checked at once
//   T, [T], {T}      all Ts, the elements of [T] and the keys of {T} are cast to one type
// A result is a type, T, [T], or `$0` for the type of the first argument.
struct Function {
  using Apply = Value (*)(Args);
  using Bind = Typed (*)(Call&);

  // This form computes the function in C++, value by value.
  constexpr Function(std::string_view names, std::string_view signature, Apply apply)
      : names(names), signature(signature), apply(apply) {}
  // This form fills in `pattern` as DuckDB's SQL, as Native does. An aggregate's pattern omits its clauses.
  constexpr Function(std::string_view names, std::string_view signature, const char* pattern)
      : names(names), signature(signature), pattern(pattern) {}
  // This form lets `bind` look at the arguments' types and constants. The signature needs no result.
  constexpr Function(std::string_view names, std::string_view signature, Bind bind)
      : names(names), signature(signature), bind(bind) {}

  std::string_view names;  // The function's names, separated by spaces.
  std::string_view signature;
  Apply apply = nullptr;
  const char* pattern = nullptr;
  Bind bind = nullptr;
};

using Functions = std::span<const Function>;

// A generator gives an array of structs, each of which becomes a row.
enum class Role { kScalar, kAggregate, kWindow, kGenerator };

// What a function can ask of the place where it is called.
class CallSite {
 public:
  virtual ~CallSite() = default;
  // Binds the body of the lambda at argument `index`. Its parameters stand for the first few of `parameters`.
  virtual Typed BindLambda(size_t index, const Typeds& parameters) = 0;
  // Completes a DuckDB aggregate or window call with the clauses that the user wrote, and a further filter.
  virtual std::string Complete(std::string call, const std::string& filter) = 0;
  virtual std::optional<Typed> FindColumn(std::string_view name) = 0;

  Typeds grouping_keys;
  Typeds within_group;
  std::vector<bool> descending;  // This and `within_group_sql` have an entry for each of `within_group`.
  std::vector<std::string> within_group_sql;
  bool distinct = false;
  bool ignore_nulls = false;
  bool is_window = false;
  int lambda_depth = 0;
};

// A call being resolved. Its arguments have been cast to the signature's types, and defaults added.
class Call {
 public:
  Call(Program& program, CallSite& site, std::string name, Span span, Typeds args)
      : program(program), site(site), name(std::move(name)), span(std::move(span)), args(std::move(args)) {}

  const Type& type(size_t index) const { return args[index].type; }
  // Returns an argument's value. Throws unless that is a constant other than NULL.
  const Value& Constant(size_t index) const;
  int64_t PositiveConstant(size_t index) const;

  // These make kernels, by default on this call's arguments. One from ApplyToNulls is also called for NULL.
  Typed Apply(const Type& result, std::function<Value(Args)> apply);
  Typed Apply(const Type& result, const Typeds& inputs, std::function<Value(Args)> apply,
              KernelOptions options = {});
  Typed ApplyToNulls(const Type& result, std::function<Value(Args)> apply);
  // Calls another function or operator, as if it had been written here.
  Typed Invoke(std::string other, Typeds other_args) const;
  // Calls a DuckDB aggregate with the user's clauses, over the rows where `filter` is true.
  Typed Aggregate(const Type& result, std::string_view pattern, const Typeds& inputs,
                  const std::string& filter = {}) const;
  // Casts `values` to the type that they have in common.
  Typeds Unified(Typeds values) const;

  [[noreturn]] void Mismatch(size_t index, std::string_view wanted) const;
  [[noreturn]] void Refuse(std::string_view what) const;

  Program& program;
  CallSite& site;
  std::string name;
  Span span;
  Typeds args;

 private:
  int kernels_ = 0;
};

// Returns the role of a built-in function, or nothing if there is no such function.
std::optional<Role> RoleOf(std::string_view name);
// Picks the entry that fits `call`, and translates it. `call.args` is left cast, with defaults added.
Typed Resolve(Call& call);
// Lists the names of the built-in functions in order, without operators and internal functions.
std::vector<std::string> FunctionNames();

// Throws kInvalidArgument, for a kernel that is given a value that it cannot use.
[[noreturn]] void BadArgument(std::string message);

}  // namespace lakefold::sql
