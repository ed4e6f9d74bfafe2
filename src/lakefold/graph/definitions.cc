#include "lakefold/graph/definitions.h"

#include <fmt/core.h>

#include "lakefold/base/text.h"
#include "lakefold/catalog/credentials.h"
#include "lakefold/catalog/errors.h"
#include "lakefold/catalog/spark_settings.h"
#include "lakefold/delta/protocol/properties.h"
#include "lakefold/graph/mirror_statement.h"
#include "lakefold/sql/syntax/parse.h"
#include "lakefold/table/properties.h"

namespace lakefold {
namespace {

constexpr std::string_view kTriggerInterval = "pipelines.trigger.interval";
constexpr int64_t kDefaultTriggerIntervalUs = 5'000'000;

int64_t ParseTriggerInterval(std::string_view text, const Span& span) {
  if (const std::optional<int64_t> milliseconds = delta::ParseIntervalMs(text)) return *milliseconds * 1000;
  throw Error(kInvalidDefinition, fmt::format("'{}' is not a valid {}", text, kTriggerInterval))
      .At(span)
      .Help("give a whole number of milliseconds, seconds, minutes, hours or days, as in '5 seconds'");
}

// Takes the statements of one file in turn.
class FileReader {
 public:
  FileReader(const Project& project, Definitions& definitions)
      : project_(project),
        definitions_(definitions),
        names_(project.defaults),
        parameters_(project.configuration) {}

  void Read(const sql::Statement& statement) {
    span_ = statement.span;
    std::visit([this](const auto& node) { Add(node); }, statement.node);
  }

 private:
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

  void Add(const sql::CreateDataset& syntax) {
    if (syntax.kind == sql::DatasetKind::kStreamingSchema) return AddMirror(syntax);
    if (syntax.kind == sql::DatasetKind::kTable) {
      throw Error(kInvalidDefinition, "a pipeline cannot define a plain table")
          .At(syntax.name.span)
          .Help("write CREATE STREAMING TABLE or CREATE MATERIALIZED VIEW, or run this with `lakefold sql`");
    }
    Dataset dataset{.names = names_, .syntax = syntax, .text = Text()};
    InheritProtection(dataset);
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
              .auto_cdc = syntax.auto_cdc};
    definitions_.flows.push_back({std::move(flow), syntax.target});
  }

  void Add(const auto& /*other*/) {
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

  // A setting of kResetAllowed becomes a property of each table that does not have that property itself.
  void InheritProtection(Dataset& dataset) const {
    const auto set = parameters_.find(std::string(kResetAllowed));
    if (set != parameters_.end() && !dataset.is_view() && !dataset.Property(set->first))
      dataset.syntax.properties.push_back({set->first, set->second});
  }

  int64_t TriggerInterval(const Dataset& dataset) const {
    if (const auto own = dataset.Property(kTriggerInterval))
      return ParseTriggerInterval(*own, dataset.span());
    const auto set = parameters_.find(std::string(kTriggerInterval));
    return set == parameters_.end() ? kDefaultTriggerIntervalUs : ParseTriggerInterval(set->second, {});
  }

  const Project& project_;
  Definitions& definitions_;
  Namespace names_;
  Configuration parameters_;
  Span span_;  // The span of the statement being read.
};

}  // namespace

Definitions ReadDefinitions(const Project& project, SourceCatalog* sources) {
  Definitions definitions{.sources = sources};
  for (const auto& [key, value] : project.configuration) CheckSparkSetting(key, value);
  for (const sql::SourcePtr& file : project.files) {
    sql::Parameters parameters(project.configuration.begin(), project.configuration.end());
    AddDefinitions(project, sql::ParseScript(file, parameters), definitions);
  }
  return definitions;
}

void AddDefinitions(const Project& project, const std::vector<sql::Statement>& statements,
                    Definitions& definitions) {
  FileReader reader(project, definitions);
  for (const sql::Statement& statement : statements) reader.Read(statement);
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
