#include "lakefold/formats/format.h"

#include <arrow/type.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "lakefold/base/text.h"
#include "lakefold/formats/compression.h"
#include "lakefold/formats/errors.h"

namespace lakefold {
namespace {

constexpr auto kExtensions = std::to_array<std::pair<std::string_view, const FileFormat*>>({
    {".avro", &kAvroFormat},
    {".csv", &kCsvFormat},
    {".tsv", &kCsvFormat},
    {".json", &kJsonFormat},
    {".jsonl", &kJsonFormat},
    {".ndjson", &kJsonFormat},
    {".orc", &kOrcFormat},
    {".parquet", &kParquetFormat},
    {".txt", &kTextFormat},
});

const FileFormat* FormatOfName(std::string_view path) {
  const std::string name = ToLower(WithoutCompression(path));
  for (const auto& [extension, format] : kExtensions) {
    if (name.ends_with(extension)) return format;
  }
  return nullptr;
}

}  // namespace

bool FileTask::IsFromFolder(std::string_view column) const {
  return std::ranges::any_of(file.partition,
                             [&](const auto& folder) { return EqualsIgnoreCase(column, folder.first); });
}

std::vector<std::string> FileTask::ExpectedNames() const {
  std::vector<std::string> names = columns->field_names();
  std::erase_if(names, [&](const std::string& name) { return IsFromFolder(name); });
  return names;
}

const FileFormat& FormatCalled(std::string_view name) {
  for (const FileFormat* format : {&kAvroFormat, &kBinaryFileFormat, &kCsvFormat, &kJsonFormat, &kOrcFormat,
                                   &kParquetFormat, &kTextFormat, &kWholeTextFormat, &kXmlFormat}) {
    if (format->name == name) return *format;
  }
  throw Error(kUnsupported, fmt::format("the file format '{}' is not supported", name))
      .Help(
          "lakefold reads avro, binaryFile, csv, json, orc, parquet, text and xml, and the change formats "
          "debezium, goldengate and "
          "dms");
}

const FileFormat& FormatOfFiles(std::span<const InputFile> files) {
  if (files.empty()) return kTextFormat;
  const FileFormat* format = FormatOfName(files.front().path);
  for (const InputFile& file : files) {
    if (format && FormatOfName(file.path) == format) continue;
    throw Error(kCannotInferSchema,
                format
                    ? fmt::format("{} and {} seem to have different formats", files.front().path, file.path)
                    : fmt::format("the name of {} does not tell its format", file.path))
        .Help("give the option format, and choose files with a glob or the option pathGlobFilter");
  }
  return *format;
}

}  // namespace lakefold
