#include "lakefold/graph/input.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "lakefold/base/text.h"
#include "lakefold/base/time_text.h"
#include "lakefold/catalog/credentials.h"
#include "lakefold/catalog/errors.h"
#include "lakefold/graph/pipeline.h"
#include "lakefold/sql/syntax/parse.h"

namespace lakefold {
namespace {

constexpr size_t kMaxViewDepth = 64;
constexpr int kMaxReferences = 10'000;
constexpr std::string_view kHiddenEventsPrefix = "__apply_changes_storage_";

bool IsCallOf(const sql::TableReference& reference, std::string_view function) {
  return reference.is_function && EqualsIgnoreCase(reference.name.parts.back(), function);
}

// Whether `name` is like json.`in/2026`. If a schema of that name has such a table, the table is meant.
bool IsFormatAndPath(const sql::Name& name) {
  static const std::vector<std::string> formats{"json", "csv", "parquet", "text",      "delta",
                                                "avro", "orc", "xml",     "binaryFile"};
  return name.parts.size() == 2 && ContainsIgnoreCase(formats, name.parts.front());
}

void CheckArgumentCount(const sql::TableReference& reference, size_t least, size_t most,
                        std::string_view form) {
  if (reference.arguments.size() >= least && reference.arguments.size() <= most) return;
  throw Error(kInvalidDefinition,
              fmt::format("{} has the wrong number of arguments", reference.name.ToString()))
      .At(reference.span)
      .Help(fmt::format("write {}", form));
}

sql::Name NameInArgument(const sql::TableReference& reference) {
  try {
    return {sql::ParseName(sql::MakeSource("name", reference.arguments.front())).parts, reference.span};
  } catch (const Error&) {
    throw Error(kInvalidName, fmt::format("'{}' is not a table's name", reference.arguments.front()))
        .At(reference.span)
        .Help("name a table by its path as delta.`path`");
  }
}

void SetChangeRange(Input& input) {
  input.options["readChangeFeed"] = "true";
  const std::array<std::string, 2> ends{"starting", "ending"};
  for (size_t i = 1; i < input.reference.arguments.size(); ++i) {
    const std::string& bound = input.reference.arguments[i];
    input.options[ends.at(i - 1) + (ParseInteger(bound) ? "Version" : "Timestamp")] = bound;
  }
}

void IdentifySourceFunction(Input& input) {
  const sql::TableReference& call = input.reference;
  std::string names;
  for (const TableFunction& function : TableFunctions()) {
    names += fmt::format("{}, ", function.name);
    if (IsCallOf(call, function.name)) input.function = &function;
  }
  if (input.function == nullptr) {
    throw Error(kUnsupported, fmt::format("the table function {} is not supported", call.name.ToString()))
        .At(call.span)
        .Help(fmt::format("there are read_files, cloud_files, {}table_changes, quarantine and event_log",
                          names));
  }
  CheckArgumentCount(call, input.function->least_arguments, input.function->most_arguments,
                     input.function->usage);
  input.kind = Input::Kind::kFunction;
  try {
    input.path = input.function->label({call.arguments, input.options});
  } catch (const Error& error) {
    throw error.At(call.span);
  }
}

OptionMap OptionsOf(const sql::TableReference& reference) {
  OptionMap options;
  for (const sql::Option& option : reference.options) options[option.key] = option.value;
  if (reference.version) options["versionAsOf"] = std::to_string(*reference.version);
  if (reference.timestamp_us) options["timestampAsOf"] = FormatTimestamp(*reference.timestamp_us);
  return options;
}

}  // namespace

bool IsWrittenAsStream(const sql::TableReference& reference) {
  return reference.stream || IsCallOf(reference, "cloud_files");
}

std::vector<const Input*> LinkedQuery::Leaves() const {
  std::vector<const Input*> leaves;
  for (const Input& input : inputs) {
    if (input.kind != Input::Kind::kView) leaves.push_back(&input);
    for (const Input* leaf : input.view.Leaves()) leaves.push_back(leaf);
  }
  return leaves;
}

bool LinkedQuery::ReadsStream() const { return std::ranges::any_of(inputs, &Input::stream); }

// The span alone is not enough: the text of one parameter can hold several references, which share its span.
const Input& LinkedQuery::Find(const sql::TableReference& reference) const {
  const auto found = std::ranges::find_if(inputs, [&](const Input& input) {
    const sql::TableReference& own = input.reference;
    return own.span.begin == reference.span.begin && own.span.end == reference.span.end &&
           own.name.parts == reference.name.parts &&
           (own.arguments.empty() || own.arguments.front() == reference.arguments.at(0));
  });
  Require(found != inputs.end(), "every reference of a query was linked");
  return *found;
}

LinkedQuery Linker::Link(const sql::QueryPtr& query, const Namespace& names, Streams streams) {
  if (open_views_.empty()) references_ = 0;
  const std::vector<sql::TableReference> references = sql::TableReferences(*query, now_us_);
  // With no STREAM of its own, a query takes the streams of its views. Otherwise those are lookups.
  const bool inherits_streams =
      streams == Streams::kAsWritten && std::ranges::none_of(references, IsWrittenAsStream);
  LinkedQuery linked{query};
  for (const sql::TableReference& reference : references) {
    if (++references_ > kMaxReferences) {
      throw Error(kLimitExceeded,
                  fmt::format("with its views, a query reads over {} tables", WithCommas(kMaxReferences)))
          .At(reference.span);
    }
    Input& input = linked.inputs.emplace_back(Identify(reference, names));
    input.stream =
        streams == Streams::kAll || (streams == Streams::kAsWritten && IsWrittenAsStream(reference));
    LinkView(input, input.stream || inherits_streams ? Streams::kAsWritten : Streams::kNone);
  }
  return linked;
}

Input Linker::Identify(const sql::TableReference& reference, const Namespace& names) const {
  KeepCredentials(reference);
  Input input{.reference = reference, .names = names, .options = OptionsOf(reference)};
  if (reference.is_function) {
    IdentifyFunction(input);
  } else {
    IdentifyName(input, reference.name);
  }
  return input;
}

void Linker::IdentifyFunction(Input& input) const {
  const sql::TableReference& call = input.reference;
  if (IsCallOf(call, "read_files")) {
    CheckArgumentCount(call, 1, 1, "read_files(path, name => value, ...)");
    input.kind = Input::Kind::kFiles;
    input.path = call.arguments[0];
  } else if (IsCallOf(call, "cloud_files")) {
    CheckArgumentCount(call, 2, 2, "cloud_files(path, format, map(name, value, ...))");
    input.kind = Input::Kind::kFiles;
    input.syntax = FileSyntax::kCloudFiles;
    input.path = call.arguments[0];
    input.options["format"] = call.arguments[1];
  } else if (IsCallOf(call, "list_files")) {
    CheckArgumentCount(call, 1, 1, "list_files(path)");
    input.kind = Input::Kind::kFileList;
    input.path = call.arguments[0];
  } else if (const bool is_last = IsCallOf(call, "last_snapshot_version");
             is_last || IsCallOf(call, "current_snapshot_version")) {
    CheckArgumentCount(call, 0, 0, call.name.ToString() + "()");
    input.kind = is_last ? Input::Kind::kLastVersion : Input::Kind::kCurrentVersion;
  } else if (IsCallOf(call, "cuts")) {
    CheckArgumentCount(call, 0, 0, "cuts()");
    input.kind = Input::Kind::kCuts;
  } else if (IsCallOf(call, "table_changes")) {
    CheckArgumentCount(call, 2, 3, "table_changes('table', start [, end])");
    IdentifyName(input, NameInArgument(call));
    SetChangeRange(input);
  } else if (IsCallOf(call, "event_log")) {
    CheckArgumentCount(call, 1, 1, "event_log(TABLE(name))");
    IdentifyName(input, NameInArgument(call));
    input.kind = Input::Kind::kEventLog;
  } else if (IsCallOf(call, "quarantine")) {
    CheckArgumentCount(call, 1, 1, "quarantine(TABLE(name))");
    IdentifyName(input, NameInArgument(call));
    input.kind = Input::Kind::kQuarantine;
  } else {
    IdentifySourceFunction(input);
  }
}

void Linker::IdentifyName(Input& input, const sql::Name& name) const {
  const bool may_be_name = !IsFormatAndPath(name) || name.parts[1].find_first_of("/.") == std::string::npos;
  if (may_be_name) {
    input.name = input.names.Qualify(name.parts, name.span);
    if (input.name->table.starts_with(kHiddenEventsPrefix)) {
      input.name->table.erase(0, kHiddenEventsPrefix.size());
      input.kind = Input::Kind::kHiddenEvents;
    }
    // A view in the catalog was written outside the pipeline, and knows none of its temporary views.
    const bool is_in_stored_view = !open_views_.empty() && open_views_.back().second == nullptr;
    if (pipeline_)
      input.dataset =
          is_in_stored_view ? pipeline_->FindStored(*input.name) : pipeline_->Find(name, *input.name);
    if (input.dataset) input.name = input.dataset->name;
    if (!IsFormatAndPath(name) || input.dataset || catalog_.HasTable(*input.name)) return;
  }
  input.name.reset();
  input.path = name.parts[1];
  if (EqualsIgnoreCase(name.parts[0], "delta")) return;
  input.kind = Input::Kind::kFiles;
  input.syntax = FileSyntax::kFormatPath;
  input.options["format"] = name.parts[0];
}

// A view that is read as a stream and has no stream of its own streams all that it reads.
void Linker::LinkView(Input& input, Streams streams) {
  if (input.kind != Input::Kind::kTable || !input.name) return;
  const std::optional<StoredView> stored = input.dataset ? std::nullopt : catalog_.FindView(*input.name);
  if (!stored && !(input.dataset && input.dataset->is_view())) return;
  const std::string label = input.Label(input.names);
  if (!input.options.empty()) {
    throw Error(kInvalidDefinition,
                fmt::format("`{}` is a view, which has no versions, change feed or options", label))
        .At(input.reference.span);
  }
  if (std::ranges::count(open_views_, std::pair(*input.name, input.dataset)) > 0) {
    throw Error(kCircularDependency, fmt::format("the view `{}` reads itself", label))
        .At(input.reference.span);
  }
  if (open_views_.size() == kMaxViewDepth) {
    throw Error(kLimitExceeded, fmt::format("views are nested over {} deep", kMaxViewDepth))
        .At(input.reference.span);
  }
  const sql::QueryPtr query =
      stored ? sql::ParseQuery(sql::MakeSource("view " + label, stored->query)) : input.dataset->syntax.query;
  const Namespace names = stored ? Namespace{stored->catalog, stored->schema} : input.dataset->names;
  open_views_.emplace_back(*input.name, input.dataset);
  input.view = Link(query, names, streams);
  if (input.stream && !input.view.ReadsStream()) input.view = Link(query, names, Streams::kAll);
  open_views_.pop_back();
  input.kind = Input::Kind::kView;
  input.stream = input.view.ReadsStream();
  if (stored) input.view_columns = stored->columns;
}

}  // namespace lakefold
