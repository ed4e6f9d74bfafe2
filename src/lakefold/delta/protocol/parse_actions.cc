// Every run starts by parsing the log's tail, so actions are read with simdjson, for its speed.
#include <fmt/core.h>
#include <simdjson.h>

#include "lakefold/base/text.h"
#include "lakefold/delta/protocol/actions.h"
#include "lakefold/delta/protocol/errors.h"

namespace lakefold::delta {
namespace {

namespace dom = simdjson::dom;

// Reads an action's fields. A field that is null counts as absent.
class Fields {
 public:
  explicit Fields(dom::object object) : object_(object) {}

  template <typename T>
  std::optional<T> Optional(std::string_view key) const {
    T value{};
    if (object_[key].get(value) != simdjson::SUCCESS) return std::nullopt;
    return value;
  }

  template <typename T>
  T Required(std::string_view key) const {
    if (const auto value = Optional<T>(key)) return *value;
    throw Error(kDamagedTable, fmt::format("an action has no valid `{}`", key));
  }

  std::string Text(std::string_view key) const { return std::string(Required<std::string_view>(key)); }
  std::string TextOrEmpty(std::string_view key) const {
    return std::string(Optional<std::string_view>(key).value_or(""));
  }

  template <typename Container>
  Container Texts(std::string_view key) const {
    Container texts;
    if (const auto array = Optional<dom::array>(key)) {
      for (const dom::element text : *array) texts.insert(texts.end(), std::string(std::string_view(text)));
    }
    return texts;
  }

  // Values other than text become JSON text, and null becomes empty.
  StringMap Map(std::string_view key) const {
    StringMap map;
    if (const auto object = Optional<dom::object>(key)) {
      for (const auto [name, value] : *object) {
        std::string& text = map[std::string(name)];
        if (value.is_null()) continue;
        text = value.is_string() ? std::string(std::string_view(value)) : simdjson::minify(value);
      }
    }
    return map;
  }

 private:
  dom::object object_;
};

// The statistics are parsed lazily, as their bounds may be numbers too long for any machine type.
std::optional<int64_t> NumRecords(const std::string& stats) {
  thread_local simdjson::ondemand::parser parser;
  const simdjson::padded_string padded(stats);
  auto document = parser.iterate(padded);
  int64_t count = 0;
  if (document["numRecords"].get(count) != simdjson::SUCCESS) return std::nullopt;
  return count;
}

FileAction ParseFile(const Fields& fields) {
  return {fields.Text("path"), fields.Map("partitionValues"), fields.Optional<int64_t>("size").value_or(0)};
}

std::optional<DeletionVector> ParseVector(const Fields& file) {
  const auto object = file.Optional<dom::object>("deletionVector");
  if (!object) return std::nullopt;
  const Fields fields(*object);
  return DeletionVector{fields.Text("storageType"), fields.Text("pathOrInlineDv"),
                        fields.Optional<int64_t>("offset"), fields.Required<int64_t>("sizeInBytes"),
                        fields.Required<int64_t>("cardinality")};
}

std::optional<RowIds> ParseRowIds(const Fields& file) {
  const std::optional<int64_t> base = file.Optional<int64_t>("baseRowId");
  if (!base) return std::nullopt;
  return RowIds{*base, file.Optional<int64_t>("defaultRowCommitVersion").value_or(0)};
}

AddFile ParseAdd(const Fields& fields) {
  AddFile file{ParseFile(fields)};
  file.modified_ms = fields.Optional<int64_t>("modificationTime").value_or(0);
  file.data_change = fields.Optional<bool>("dataChange").value_or(true);
  file.tags = fields.Map("tags");
  file.deletion_vector = ParseVector(fields);
  file.row_ids = ParseRowIds(fields);
  file.clustering_provider = fields.TextOrEmpty("clusteringProvider");
  file.stats = fields.TextOrEmpty("stats");
  if (const auto parsed = fields.Optional<dom::object>("stats_parsed"); parsed && file.stats.empty()) {
    file.stats = simdjson::minify(*parsed);
  }
  if (!file.stats.empty()) file.num_records = NumRecords(file.stats);
  return file;
}

RemoveFile ParseRemove(const Fields& fields) {
  return {ParseFile(fields), fields.Optional<int64_t>("deletionTimestamp").value_or(0),
          fields.Optional<bool>("dataChange").value_or(true), ParseVector(fields), ParseRowIds(fields)};
}

Metadata ParseMetadata(const Fields& fields) {
  return {fields.Text("id"),
          fields.TextOrEmpty("name"),
          fields.TextOrEmpty("description"),
          fields.Text("schemaString"),
          fields.Texts<std::vector<std::string>>("partitionColumns"),
          fields.Map("configuration"),
          fields.Optional<int64_t>("createdTime")};
}

Protocol ParseProtocol(const Fields& fields) {
  return {static_cast<int>(fields.Required<int64_t>("minReaderVersion")),
          static_cast<int>(fields.Required<int64_t>("minWriterVersion")),
          fields.Texts<std::set<std::string>>("readerFeatures"),
          fields.Texts<std::set<std::string>>("writerFeatures")};
}

CommitInfo ParseInfo(const Fields& fields) {
  return {fields.TextOrEmpty("operation"),
          fields.Map("operationParameters"),
          fields.Map("operationMetrics"),
          fields.TextOrEmpty("engineInfo"),
          fields.TextOrEmpty("txnId"),
          fields.Optional<int64_t>("timestamp"),
          fields.Optional<int64_t>("inCommitTimestamp"),
          fields.Map("tags")};
}

void ParseAction(std::string_view kind, const Fields& fields, Actions& actions) {
  if (kind == "add") {
    actions.adds.push_back(ParseAdd(fields));
  } else if (kind == "remove") {
    actions.removes.push_back(ParseRemove(fields));
  } else if (kind == "cdc") {
    actions.cdcs.push_back({ParseFile(fields)});
  } else if (kind == "commitInfo") {
    actions.info = ParseInfo(fields);
  } else if (kind == "txn") {
    actions.txns.push_back(
        {fields.Text("appId"), fields.Required<int64_t>("version"), fields.Optional<int64_t>("lastUpdated")});
  } else if (kind == "metaData") {
    actions.metadata = ParseMetadata(fields);
  } else if (kind == "protocol") {
    actions.protocol = ParseProtocol(fields);
  } else if (kind == "domainMetadata") {
    actions.domains.push_back(
        {fields.Text("domain"), fields.TextOrEmpty("configuration"), fields.Required<bool>("removed")});
  } else if (kind == "sidecar") {
    actions.sidecars.push_back(fields.Text("path"));
  }
}

}  // namespace

void ParseActions(std::string_view lines, Actions& actions) try {
  dom::parser parser;
  while (!(lines = Trim(lines)).empty()) {
    const std::string_view line = lines.substr(0, lines.find('\n'));
    lines.remove_prefix(line.size());
    const dom::object object = parser.parse(line.data(), line.size());
    for (const auto [kind, action] : object) {
      if (action.is_object()) ParseAction(kind, Fields(action), actions);
    }
  }
} catch (const simdjson::simdjson_error& error) {
  throw Error(kDamagedTable, fmt::format("an action is not valid JSON: {}", error.what()));
}

}  // namespace lakefold::delta
