#include "lakefold/connect/files/file_share.h"

#include <arrow/record_batch.h>
#include <nlohmann/json.hpp>

#include "lakefold/base/io/absolute_path.h"
#include "lakefold/base/io/ipc_text.h"
#include "lakefold/connect/files/change_files.h"
#include "lakefold/connect/shares.h"

namespace lakefold {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(InputFile, path, size_bytes, modified_us, name, partition, unread_from)

namespace {

FileTable TableOfShare(const Context& context, const FileRead& read, const nlohmann::json& share) {
  const FileReadOptions options = ParseFileReadOptions(read);
  if (options.feed) return SurveyChangeFiles(context, options, share.at("feed"), read.path, {});
  return {&FormatCalled(share.at("format").get<std::string>()),
          std::make_shared<const FileReadOptions>(options),
          FromIpcText(share.at("columns").get<std::string>())->schema()};
}

class FileShare final : public Source {
 public:
  FileShare(const Context& context, const FileRead& read, const nlohmann::json& share)
      : table_(TableOfShare(context, read, share)),
        batch_(BatchOfFiles(context, [table = table_] { return table; }, share.at("files"))) {}

  SchemaPtr schema() const override { return table_.Columns(); }
  SchemaPtr hidden_schema() const override { return table_.HiddenColumns(); }
  std::vector<std::string> warnings() const override { return {}; }
  FeedFacts feed_facts() const override {
    return table_.options->feed ? table_.options->feed->Facts() : FeedFacts();
  }
  std::optional<SourceBatch> Next() override { return std::exchange(batch_, std::nullopt); }

 private:
  const FileTable table_;
  std::optional<SourceBatch> batch_;
};

}  // namespace

std::vector<std::string> ShareOutFiles(const FileTable& table, const std::vector<InputFile>& files,
                                       int slots) {
  nlohmann::json share = {{"columns", ToIpcText(table.columns)}};
  if (table.format) share["format"] = table.format->name;
  if (table.options->feed) share["feed"] = table.options->feed->state();
  std::vector<std::string> shares;
  for (const auto some : CutIntoShares(files, slots)) {
    share["files"] = std::vector(some.begin(), some.end());
    for (nlohmann::json& file : share["files"]) file["path"] = AbsolutePath(file["path"]);
    shares.push_back(share.dump());
  }
  return shares;
}

std::unique_ptr<Source> OpenFileShare(const Context& context, const FileRead& read,
                                      const std::string& share) {
  return std::make_unique<FileShare>(context, read, nlohmann::json::parse(share));
}

}  // namespace lakefold
