#include "lakefold/hosts/python/guest.h"

#include <arrow/array/array_nested.h>
#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <fmt/core.h>

#include <filesystem>

#include "lakefold/base/json_text.h"
#include "lakefold/base/secrets.h"
#include "lakefold/base/types.h"
#include "lakefold/base/variant.h"
#include "lakefold/catalog/credentials.h"
#include "lakefold/catalog/errors.h"
#include "lakefold/catalog/publishing.h"
#include "lakefold/catalog/spark_settings.h"
#include "lakefold/formats/inference.h"
#include "lakefold/hosts/python/columns.h"
#include "lakefold/hosts/python/user_functions.h"
#include "lakefold/query/columns.h"
#include "lakefold/statements/session.h"

namespace lakefold::python {
namespace {

// Python holds rows in several times the space of their text.
constexpr int kMemoryPerCollectedByte = 4;
constexpr int64_t kBytesAlwaysCollected = 64 << 20;

std::vector<sql::SourcePtr> AllSourceFiles(const Project& project) {
  std::vector<sql::SourcePtr> files = project.files;
  for (const PythonFile& file : project.python_files) files.push_back(file.source);
  return files;
}

Namespace NamesIn(const Message& message) {
  return {message.body.at("names").at(0), message.body.at("names").at(1)};
}

nlohmann::json NamesJson(const Namespace& names) {
  return nlohmann::json::array({names.catalog, names.schema});
}

bool OnlyReads(const sql::Statement& statement) {
  return std::holds_alternative<sql::Describe>(statement.node) ||
         std::holds_alternative<sql::ShowTables>(statement.node) ||
         std::holds_alternative<sql::ShowSchemas>(statement.node) ||
         std::holds_alternative<sql::ShowProperties>(statement.node);
}

}  // namespace

Guest::Guest(Workspace& workspace, const Project& project, Definitions definitions, const RunOptions& options,
             Listener& listener)
    : workspace_(workspace),
      project_(project),
      is_dry_run_(options.dry_run),
      repeats_set_up_(options.has_restarted),
      listener_(listener),
      places_(workspace.storage(), AllSourceFiles(project)),
      drafts_(project, workspace.catalog, workspace.context.now_us(), std::move(definitions)),
      preview_(workspace, drafts_, options, listener),
      process_(PackageCommand(workspace.storage(), "guest")),
      channel_(process_, {std::bind_front(&Guest::Serve, this), Places::Describe,
                          std::bind_front(&Places::Recognise, &places_)}) {}

Definitions Guest::Define() {
  Message start{{{"names", NamesJson(project_.defaults)},
                 {"pipeline", project_.name},
                 {"settings", project_.configuration},
                 {"roots", project_.python_roots}}};
  for (const auto& [source, is_named] : project_.python_files) {
    start.body["files"].push_back(
        {{"name", source->name}, {"size", source->text.size()}, {"named", is_named}});
    start.payload += source->text;
  }
  channel_.Call("start", std::move(start));
  for (const PythonFile& file : project_.python_files) {
    try {
      channel_.Call("run_file", {{{"name", file.source->name}}});
    } catch (const Error& error) {
      drafts_.AddFault(file.source->name, error.span().file ? error : error.While(file.source->name));
    }
  }
  repeats_set_up_ = false;
  return drafts_.Finish();
}

Message Guest::Serve(const std::string& method, const Message& request) {
  static const std::map<std::string_view, Message (Guest::*)(const Message&)> methods{
      {"declare", &Guest::Declare},
      {"declare_script", &Guest::DeclareScript},
      {"describe", &Guest::Describe},
      {"collect", &Guest::Collect},
      {"execute", &Guest::Execute},
      {"has_table", &Guest::HasTable},
      {"has_path", &Guest::HasPath},
      {"list_folder", &Guest::ListFolder},
      {"read_file", &Guest::ReadFile},
      {"secret", &Guest::Secret},
      {"warn", &Guest::Warn},
      {"define_function", &Guest::DefineFunction},
      {"check_setting", &Guest::CheckSetting}};
  return (this->*methods.at(method))(request);
}

Message Guest::Declare(const Message& request) {
  const nlohmann::json& body = request.body;
  const sql::SourcePtr text = places_.Generated(body.at("sql"));
  preview_.Forget();
  if (!drafts_.Add(text, {NamesIn(request), SettingsIn(request), false})) return {};
  if (body.value("overrides_columns", false))
    std::swap(drafts_.last_dataset().syntax.columns, drafts_.last_dataset().syntax.overrides);
  if (body.contains("sink")) drafts_.last_dataset().sink = SinkIn(body);
  if (body.value("sends_updates", false)) drafts_.last_flow().sends_updates = true;
  if (body.contains("version_function"))
    drafts_.last_flow().next_snapshot = VersionFunction(body["version_function"]);
  if (!body.contains("function")) return {};
  const auto call = [this, id = body["function"].get<int>(), span = Span{text, 0, text->text.size()}] {
    try {
      return QueryIn(channel_.Call("define", {{{"function", id}}}));
    } catch (const Error& error) {
      throw error.span().file ? error : error.At(span);
    }
  };
  drafts_.Defer(call, body.value("may_stream", false));
  return {};
}

Message Guest::DeclareScript(const Message& request) {
  drafts_.Add(places_.Generated(request.body.at("sql")), {NamesIn(request), SettingsIn(request)});
  preview_.Forget();
  return {};
}

// A message has only the settings that Python has changed.
Configuration Guest::SettingsIn(const Message& message) const {
  auto settings = message.body.at("settings").get<Configuration>();
  for (const auto& [key, value] : settings) {
    KeepCredentials(key, value);
    CheckSparkSetting(key, value);
  }
  settings.insert(project_.configuration.begin(), project_.configuration.end());
  return settings;
}

GuestQuery Guest::QueryIn(const Message& message) {
  return {sql::ParseQuery(places_.Generated(message.body.at("sql"))), NamesIn(message),
          IsAnsi(SettingsIn(message))};
}

SinkDefinition Guest::SinkIn(const nlohmann::json& declaration) {
  const nlohmann::json& sink = declaration.at("sink");
  SinkDefinition definition{ToLower(sink.at("format").get<std::string>()), sink.at("options")};
  for (const auto& [name, value] : definition.options) KeepCredentials(name, value);
  if (!declaration.contains("sink_function")) return definition;
  definition.function = [this, id = declaration["sink_function"].get<int>()](const std::string& path,
                                                                             const OutboxState& outbox) {
    channel_.Call("deliver",
                  {{{"function", id}, {"path", path}, {"batch", outbox.next_batch}, {"series", outbox.id}}});
  };
  return definition;
}

Message Guest::DefineFunction(const Message& request) {
  workspace_.engine.user_functions().Define(request.body.at("name").get<std::string>(),
                                            GuestFunction(channel_, request.body));
  return {};
}

Message Guest::Describe(const Message& request) {
  return {{{"columns", SchemaText(*preview_.Columns(QueryIn(request)))}}};
}

Message Guest::Collect(const Message& request) {
  Message reply;
  preview_.Rows(QueryIn(request), [&](const Stream& rows) { reply = RowsReply(rows); });
  return reply;
}

// The payload has a line of JSON for each row, in which a variant is a string.
Message Guest::RowsReply(const Stream& rows) const {
  const int64_t limit_bytes =
      std::max(workspace_.context.memory_limit_bytes / kMemoryPerCollectedByte, kBytesAlwaysCollected);
  Message reply{{{"columns", SchemaText(*rows.schema)}}};
  while (const BatchPtr batch = rows.next()) {
    const ArrayPtr given = Unwrap(batch->ToStructArray());
    const ArrayPtr structs = Conform(given, WithVariantsAsText(given->type()));
    for (int64_t row = 0; row < batch->num_rows(); ++row) {
      AppendJson(*structs, row, reply.payload, NullFields::kKeep);
      reply.payload += '\n';
    }
    if (std::ssize(reply.payload) <= limit_bytes) continue;
    throw Error(kLimitExceeded, fmt::format("Python asks for more than {} MB of rows", limit_bytes >> 20))
        .Help("return the DataFrame instead of collecting it, or raise --memory-limit");
  }
  return reply;
}

Message Guest::Execute(const Message& request) {
  const sql::SourcePtr text = places_.Generated(request.body.at("sql"));
  const sql::Statement statement = sql::ParseStatement(text);
  if (const auto* use = std::get_if<sql::Use>(&statement.node))
    return {{{"names", NamesJson(AfterUse(NamesIn(request), *use))}}};
  if (const auto* set = std::get_if<sql::Set>(&statement.node); set && set->value) {
    CheckSparkSetting(set->key, *set->value, statement.span);
    return {{{"settings", {{set->key, *set->value}}}}};
  }
  const bool writes = !OnlyReads(statement) && !std::holds_alternative<sql::Set>(statement.node);
  const auto* const schema = std::get_if<sql::ChangeSchema>(&statement.node);
  if (writes && drafts_.BeingDefined()) {
    if (schema != nullptr && !schema->drops) return {};  // The schema's first table will make it.
    throw Error(kInvalidStatement, "a dataset's function cannot write")
        .At(statement.span)
        .Help(
            "return the DataFrame; write in set-up code outside such functions, or in a foreach_batch_sink");
  }
  if (writes && repeats_set_up_) return {};
  Message reply;
  if (writes && is_dry_run_) {
    PlanWrite(statement, request);
  } else {
    RunStatements(
        workspace_, {statement}, NamesIn(request), SettingsIn(request),
        {[&](const Stream& rows) { reply = RowsReply(rows); }, std::bind_front(&Listener::Warn, &listener_)});
  }
  if (writes) preview_.Forget();
  return reply;
}

// A dry run writes nothing, but its queries must find the columns of a table that a run would have made.
void Guest::PlanWrite(const sql::Statement& statement, const Message& request) {
  const auto* const create = std::get_if<sql::CreateDataset>(&statement.node);
  if (create == nullptr || (!create->query && !DeclaredSchema(*create))) return;
  const sql::Name& name = create->name;
  const bool is_path = name.parts.back().find('/') != std::string::npos;
  const std::string path =
      is_path ? workspace_.LocalPath(name.parts.back(), name.span)
              : workspace_.catalog.TablePath(NamesIn(request).Qualify(name.parts, name.span));
  if (!create->or_replace && workspace_.storage().Stat(JoinPath(path, "_delta_log"))) return;
  workspace_.unwritten_tables[WholePath(path)] =
      DeclaredSchema(*create)
          ? DeclaredSchema(*create)
          : preview_.Columns({create->query, NamesIn(request), IsAnsi(SettingsIn(request))});
}

Message Guest::CheckSetting(const Message& request) {
  CheckSparkSetting(request.body.at("key"), request.body.at("value"));
  return {};
}

Message Guest::HasTable(const Message& request) {
  const sql::Name written = sql::ParseName(places_.Generated(request.body.at("sql")));
  const TableName name = NamesIn(request).Qualify(written.parts, written.span);
  const Dataset* dataset = drafts_.Outline().Find(written, name);
  const Catalog& catalog = workspace_.catalog;
  return {
      {{"exists", (dataset && dataset->is_view()) || catalog.FindView(name) ||
                      (dataset ? catalog.HasTable(name) : FindTableToRead(workspace_, name).has_value()) ||
                      workspace_.unwritten_tables.contains(WholePath(catalog.TablePath(name)))}}};
}

Message Guest::HasPath(const Message& request) {
  const std::string path = workspace_.LocalPath(request.body.at("path").get<std::string>(), {});
  return {{{"exists", workspace_.storage().Stat(path).has_value()}}};
}

Message Guest::ListFolder(const Message& request) {
  const std::string written = request.body.at("path");
  const std::string path = workspace_.LocalPath(written, {});
  const std::optional<FileInfo> info = workspace_.storage().Stat(path);
  if (!info) throw Error(kFileNotFound, fmt::format("No such file or directory: {}", written));
  Message reply{{{"is_folder", info->is_folder}, {"entries", nlohmann::json::array()}}};
  for (const FileInfo& entry : info->is_folder ? workspace_.storage().List(path) : std::vector{*info}) {
    reply.body["entries"].push_back(
        {FileName(entry.path), entry.is_folder, entry.size_bytes, entry.modified_us / 1000});
  }
  return reply;
}

Message Guest::ReadFile(const Message& request) {
  const auto file =
      workspace_.storage().Open(workspace_.LocalPath(request.body.at("path").get<std::string>(), {}));
  return {.payload = Unwrap(file->ReadAt(
                                0, std::min(request.body.at("size").get<int64_t>(), Unwrap(file->GetSize()))))
                         ->ToString()};
}

Message Guest::Secret(const Message& request) {
  return {.payload = ReadSecret(request.body.at("scope").get<std::string>(),
                                request.body.at("key").get<std::string>())};
}

Message Guest::Warn(const Message& request) {
  listener_.Warn(places_.Recognise(request.body));
  return {};
}

SnapshotFunction Guest::VersionFunction(int id) {
  return [this, id](const ArrayPtr& last) -> std::optional<VersionedSnapshot> {
    Message request{{{"function", id}, {"planning", preview_.is_planning()}}};
    if (last) request.body["type"] = TypeToJson(last->type());
    if (last) request.payload = EncodeColumn(last);
    const Message reply = channel_.Call("next_snapshot", std::move(request));
    if (!reply.body.contains("sql")) return std::nullopt;
    return VersionedSnapshot{QueryIn(reply).query,
                             DecodeColumn(reply.payload, TypeFromJson(reply.body.at("type")))};
  };
}

std::unique_ptr<PythonHost> StartGuest(Workspace& workspace, const Project& project, Definitions definitions,
                                       const RunOptions& options, Listener& listener) {
  return std::make_unique<Guest>(workspace, project, std::move(definitions), options, listener);
}

}  // namespace lakefold::python
