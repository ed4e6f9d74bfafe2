#include "lakefold/mirror/roster.h"

#include <fmt/core.h>

#include <algorithm>

#include "lakefold/base/digest.h"
#include "lakefold/base/json_text.h"
#include "lakefold/base/text.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SourceTable, qualified, id, reference, keys, why_not_logged,
                                   logs_whole_rows)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Roster::Entry, source, is_bag, former_names, is_retired)

namespace {

constexpr int kRosterFormat = 1;

// A folder whose name starts with `_` would be taken for a table's own, and is hidden from other engines.
std::string AsTableName(const std::string& text) {
  std::string name = ToLower(text);
  std::ranges::replace_if(
      name,
      [](unsigned char byte) {
        return byte < 0x20 || byte == 0x7F ||
               std::string_view("/\\.`").find(static_cast<char>(byte)) != std::string::npos;
      },
      '_');
  return name.starts_with('_') ? "t" + name : name;
}

}  // namespace

std::string MirrorFile(const Workspace& workspace, const Namespace& schema, std::string_view name) {
  return JoinPath(workspace.catalog.warehouse(),
                  fmt::format("{}/{}/{}", schema.catalog, schema.schema, name));
}

nlohmann::json ReadMirrorFile(Storage& storage, const std::string& path) {
  nlohmann::json json =
      nlohmann::json::parse(ReadIfPresent(storage, path).value_or("{}"), nullptr, /*allow_exceptions=*/false);
  if (json.is_object()) return json;
  throw Error(kInvalidData, fmt::format("{} is damaged", path))
      .Help("put it back from a copy; or delete it, and the mirror may have to copy its tables again");
}

Roster Roster::Read(const Workspace& workspace, const Namespace& schema) {
  const nlohmann::json json = ReadMirrorFile(workspace.storage(), MirrorFile(workspace, schema, kFile));
  if (json.empty()) return {};
  if (json.at("format") > kRosterFormat)
    throw Error(kUnsupported, fmt::format("the mirror `{}` was written by a newer lakefold", schema.schema))
        .Help("upgrade lakefold");
  Roster roster{json.at("function"), json.at("connection"), json.at("tables"), json.at("matched_patterns")};
  if (json.contains("feed")) {
    const nlohmann::json& feed = json["feed"];
    roster.feed = {Position{feed.at("kind"), feed.at("version"), feed.at("position")}, feed.at("seen"),
                   feed.at("tables")};
  }
  return roster;
}

void Roster::Write(const Workspace& workspace, const Namespace& schema) const {
  nlohmann::json json = {{"format", kRosterFormat},
                         {"function", function},
                         {"connection", connection},
                         {"tables", tables},
                         {"matched_patterns", matched_patterns}};
  if (const std::optional<Position>& reached = feed.position)
    json["feed"] = {{"kind", reached->kind},
                    {"version", reached->version},
                    {"position", reached->value},
                    {"seen", feed.seen},
                    {"tables", feed.tables}};
  WriteIfChanged(workspace.storage(), MirrorFile(workspace, schema, kFile), JsonText(json) + '\n');
}

std::string Roster::FreeNameFor(const SourceTable& table, bool has_namesake) const {
  const std::vector<std::string>& parts = table.qualified;
  const std::string schema = parts.size() > 1 ? parts.end()[-2] : "";
  std::string name = AsTableName(parts.back());
  if (!schema.empty() && (tables.contains(name) || (has_namesake && schema != "public")))
    name = AsTableName(schema + "_" + parts.back());
  while (tables.contains(name)) name += "_" + Digest(sql::Join(parts, ".")).substr(0, 4);
  return name;
}

}  // namespace lakefold
