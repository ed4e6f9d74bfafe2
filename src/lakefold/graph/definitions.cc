#include "lakefold/graph/definitions.h"

#include <fmt/core.h>

#include "lakefold/base/text.h"
#include "lakefold/catalog/credentials.h"
#include "lakefold/catalog/errors.h"
#include "lakefold/catalog/spark_settings.h"
#include "lakefold/delta/protocol/properties.h"
#include "lakefold/graph/mirror_statement.h"
#include "lakefold/sql/syntax/parse.h"
#include "lakefold/sql/syntax/script.h"
#include "lakefold/table/properties.h"

namespace lakefold {
namespace {

constexpr std::string_view kTriggerInterval = "pipelines.trigger.interval";

int64_t ParseTriggerInterval(std::string_view text, const Span& span) {
  if (const std::optional<int64_t> milliseconds = delta::ParseIntervalMs(text)) return *milliseconds * 1000;
  throw Error(kInvalidDefinition, fmt::format("'{}' is not a valid {}", text, kTriggerInterval))
      .At(span)
      .Help("give a whole number of milliseconds, seconds, minutes, hours or days, as in '5 seconds'");
}

// Takes the statements of one file in turn.
class FileReader {
 public:
  FileReader(const Project& project, const ScriptStart& start, Definitions& definitions)
      : project_(project),
        definitions_(definitions),
        names_(start.names),
        parameters_(start.settings),
        substitutions_(start.settings.begin(), start.settings.end()),
        has_parameters_(start.has_parameters) {}

  void Read(const Span& span) try {
    const sql::Statement statement =
        has_parameters_ ? sql::ParseStatementOfScript(span, substitutions_) : sql::ParseStatement(span.file);
    span_ = statement.span;
    std::ranges::copy(statement.warnings, std::back_inserter(definitions_.warnings));
    std::visit([this](const auto& node) { Add(node); }, statement.node);
  } catch (const Error& error) {
    definitions_.AddFault(DatasetOf(span), error);
  }

 private:
  TableName DatasetOf(const Span& statement) const {
    const std::optional<sql::Name> name = sql::DefinedName(statement, substitutions_);
    try {
      if (name) return names_.Qualify(name->parts);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the name may be what is wrong.
    }
    return {names_.catalog, names_.schema, PlaceOf(statement)};
  }

  // A schema is a folder, which its first table makes.
  void Add(const sql::ChangeSchema& change) {
    if (change.drops) RefuseStatement();
  }

  void Add(const sql::Set& set) {
    if (!set.value) return;
    parameters_[set.key] = *set.value;
    KeepCredentials(set.key, *set.value);
    CheckSparkSetting(set.key, *set.value, span_);
  }

  void Add(const sql::Use& use) { names_ = AfterUse(names_, use); }

  void AddMirror(const sql::CreateDataset& syntax) {
    const MirrorDefinition mirror = DefineMirror(syntax, names_);
    CheckSupported(syntax);
    Require(definitions_.sources != nullptr, "a mirror is defined only where its source can be asked");
    for (FollowedTable& table : definitions_.sources->TablesOf(mirror)) {
      Add(DefineMirroredTable(syntax, mirror, table));
      definitions_.datasets.back().followed = std::move(table);
    }
  }

  void Add(sql::CreateDataset syntax) {
    if (syntax.kind == sql::DatasetKind::kStreamingSchema) return AddMirror(syntax);
    if (syntax.kind == sql::DatasetKind::kTable && syntax.flow && !syntax.flow->auto_cdc)
      syntax.kind = sql::DatasetKind::kStreamingTable;
    if (syntax.kind == sql::DatasetKind::kTable) {
      throw Error(kInvalidDefinition, "a pipeline cannot define a plain table")
          .At(syntax.name.span)
          .Help("write CREATE STREAMING TABLE or CREATE MATERIALIZED VIEW, or run this with `lakefold sql`");
    }
    Dataset dataset{.names = names_, .syntax = syntax, .text = Text(), .is_ansi = IsAnsi(parameters_)};
    InheritProperties(dataset);
    CheckSupported(dataset.syntax);
    dataset.name = (dataset.is_temporary_view() ? project_.defaults : names_)
                       .Qualify(syntax.name.parts, syntax.name.span);
    dataset.trigger_interval_us = TriggerInterval(dataset);
    definitions_.datasets.push_back(std::move(dataset));
    if (syntax.query)
      Add(sql::CreateFlow{.target = syntax.name, .append = syntax.query, .span = syntax.name.span});
    if (syntax.flow) Add(*syntax.flow);
  }

  void Add(const sql::CreateFlow& syntax) {
    const sql::Name& name = syntax.name ? *syntax.name : syntax.target;
    Flow flow{.name = names_.Qualify(name.parts, name.span),
              .names = names_,
              .span = name.span,
              .text = Text(),
              .once = syntax.once,
              .source = {syntax.auto_cdc ? syntax.auto_cdc->source : syntax.append},
              .auto_cdc = syntax.auto_cdc,
              .replacing = syntax.replacing,
              .depends_on = syntax.depends_on,
              .is_ansi = IsAnsi(parameters_)};
    if (const auto given = project_.replace_where.find(flow.name.table);
        given != project_.replace_where.end() && flow.replaces_where())
      flow.replacing->where = sql::ParseExpression(sql::MakeSource("--replace-where", given->second));
    const WrittenFlow written{std::move(flow), syntax.target};
    written.TargetName();  // It throws for a name that cannot be a table's.
    definitions_.flows.push_back(written);
  }

  void Add(const auto& /*other*/) { RefuseStatement(); }

  [[noreturn]] void RefuseStatement() const {
    throw Error(kInvalidDefinition, "a pipeline cannot hold this statement")
        .At(span_)
        .Note("it defines streaming tables, materialized views, views and flows, and may SET and USE")
        .Help("run other statements with `lakefold sql`");
  }

  std::string Text() const {
    const std::string_view written =
        std::string_view(span_.file->text).substr(span_.begin, span_.end - span_.begin);
    std::string text = fmt::format("{}\n{}.{}", written, names_.catalog, names_.schema);
    for (const auto& [key, value] : parameters_) {
      if (text.find(key + '}') != std::string::npos) text += fmt::format("\n{}={}", key, value);
    }
    return text;
  }

  // These settings become properties of each table that does not have the property itself.
  void InheritProperties(Dataset& dataset) const {
    constexpr std::string_view kSparksDefault =
        "spark.databricks.delta.properties.defaults.universalFormat.enabledFormats";
    const bool is_outbox = dataset.name.table.ends_with(kOutboxSuffix);
    for (const auto& [setting, property] : {std::pair(kResetAllowed, kResetAllowed),
                                            std::pair(delta::kUniversalFormats, delta::kUniversalFormats),
                                            std::pair(kSparksDefault, delta::kUniversalFormats)}) {
      const auto set = parameters_.find(std::string(setting));
      if (set != parameters_.end() && !dataset.is_view() && !dataset.Property(property) &&
          (!is_outbox || property == kResetAllowed))
        dataset.syntax.properties.push_back({std::string(property), set->second});
    }
  }

  std::optional<int64_t> TriggerInterval(const Dataset& dataset) const {
    if (const auto own = dataset.Property(kTriggerInterval))
      return ParseTriggerInterval(*own, dataset.span());
    const auto set = parameters_.find(std::string(kTriggerInterval));
    return set == parameters_.end() ? std::nullopt : std::optional(ParseTriggerInterval(set->second, {}));
  }

  const Project& project_;
  Definitions& definitions_;
  Namespace names_;
  Configuration parameters_;
  sql::Parameters substitutions_;  // These keep the quotes that a SET has put around a value.
  const bool has_parameters_;
  Span span_;  // The span of the statement being read.
};

}  // namespace

void Definitions::AddFault(TableName dataset, const Error& error) {
  if (!keeps_faults || error.code() == kInternal) throw Error(error);
  faults.push_back({std::move(dataset), error});
}

Definitions ReadDefinitions(const Project& project, SourceCatalog* sources, bool keeps_faults) {
  Definitions definitions{.sources = sources, .keeps_faults = keeps_faults};
  for (const auto& [key, value] : project.configuration) CheckSparkSetting(key, value);
  for (const sql::SourcePtr& file : project.files)
    AddDefinitions(project, file, {project.defaults, project.configuration}, definitions);
  return definitions;
}

void AddDefinitions(const Project& project, const sql::SourcePtr& script, const ScriptStart& start,
                    Definitions& definitions) {
  FileReader reader(project, start, definitions);
  for (const Span& statement : sql::SplitScript(script)) reader.Read(statement);
}

Namespace AfterUse(const Namespace& names, const sql::Use& use) {
  std::vector<std::string> parts = use.name.parts;
  if (use.catalog) parts.push_back(names.schema);
  parts.emplace_back("table");
  const TableName inside = names.Qualify(std::move(parts), use.name.span);
  return {inside.catalog, inside.schema};
}

void CheckSupported(const sql::CreateDataset& syntax) {
  for (const sql::Option& property : syntax.properties) {
    try {
      CheckProperty(property.key, property.value);
    } catch (const Error& error) {
      throw error.At(property.span);
    }
  }
  for (const sql::ColumnDefinition& column : syntax.columns) {
    if (!column.identity ||
        (syntax.kind != sql::DatasetKind::kView && syntax.kind != sql::DatasetKind::kMaterializedView))
      continue;
    throw Error(kUnsupported, "a view cannot have an identity column")
        .At(column.name.span)
        .Help("derive a key from the row, as in `GENERATED ALWAYS AS (xxhash64(id))`");
  }
}

}  // namespace lakefold
