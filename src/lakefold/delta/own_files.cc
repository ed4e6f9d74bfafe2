#include "lakefold/delta/own_files.h"

#include <algorithm>
#include <filesystem>

#include "lakefold/base/error.h"
#include "lakefold/base/io/absolute_path.h"
#include "lakefold/delta/protocol/deletion_vector.h"
#include "lakefold/delta/protocol/paths.h"
#include "lakefold/delta/snapshot.h"

namespace lakefold::delta {
namespace {

// lakefold writes data into the root and the folder of change files, and into partitions of either.
bool IsWrittenFolder(const std::filesystem::path& folder) {
  return std::ranges::all_of(folder, [](const std::filesystem::path& part) {
    return part == kChangeDataFolder || part.native().find('=') != std::string::npos;
  });
}

// Collects the paths inside a table that its log names, with the folders that lead to them.
class NamedPaths {
 public:
  explicit NamedPaths(const std::string& root) : root_(AbsolutePath(root)) {}

  void AddCommit(const Actions& actions) {
    AddFiles(actions.adds);
    AddFiles(actions.removes);
    for (const CdcFile& file : actions.cdcs) Add(ResolvePath(root_, file.path));
  }

  template <typename Files>
  void AddFiles(const Files& files) {
    for (const auto& file : files) {
      Add(ResolvePath(root_, file.path));
      if (!file.deletion_vector) continue;
      if (const auto path = DeletionVectorPath(root_, *file.deletion_vector)) Add(*path);
    }
  }

  std::set<std::string> paths;

 private:
  void Add(const std::filesystem::path& whole) {
    std::filesystem::path inside = whole.lexically_normal().lexically_relative(normal_root_);
    while (!inside.empty() && paths.insert(inside).second) inside = inside.parent_path();
  }

  const std::string root_;
  const std::filesystem::path normal_root_ = std::filesystem::path(root_).lexically_normal();
};

// A part of the log that cannot be read names nothing, so that a damaged table can still be dropped.
template <typename Read>
void ReadUnlessDamaged(const Read& read) {
  try {
    read();
  } catch (const Error& error) {
    if (error.code() == kIoError || error.code() == kInternal) throw;
  }
}

}  // namespace

bool IsAroundUuid(std::string_view name, std::string_view before, std::string_view after) {
  constexpr std::string_view kShape = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
  const auto fits = [](char byte, char shape) {
    return shape == '-' ? byte == '-' : (byte >= '0' && byte <= '9') || (byte >= 'a' && byte <= 'f');
  };
  return name.size() == before.size() + kShape.size() + after.size() && name.starts_with(before) &&
         name.ends_with(after) && std::ranges::equal(name.substr(before.size(), kShape.size()), kShape, fits);
}

bool IsWrittenName(std::string_view file_name) {
  if (IsAroundUuid(file_name, "deletion_vector_", ".bin")) return true;
  constexpr std::string_view kPart = "part-";
  const size_t after_number = file_name.find_first_not_of("0123456789", kPart.size());
  return file_name.starts_with(kPart) && after_number != std::string_view::npos &&
         after_number > kPart.size() && IsAroundUuid(file_name.substr(after_number), "-", ".parquet");
}

bool OwnFiles::HasFile(const std::string& path) {
  return (IsWrittenName(FileName(path)) && IsWrittenFolder(std::filesystem::path(path).parent_path())) ||
         Named().contains(path);
}

bool OwnFiles::HasFolder(const std::string& path) { return IsWrittenFolder(path) || Named().contains(path); }

const std::set<std::string>& OwnFiles::Named() {
  if (named_) return *named_;
  NamedPaths named(root_);
  ReadUnlessDamaged([&] {
    const std::optional<Snapshot> table = Snapshot::Load(context_, root_);
    if (!table) return;
    named.AddFiles(table->files());
    named.AddFiles(table->ReadTombstones());
  });
  const Log log(*context_.storage, root_);
  for (const auto& commit : log.List().commits)
    ReadUnlessDamaged([&] { named.AddCommit(log.ReadCommit(commit.first).value_or(Actions())); });
  return named_.emplace(std::move(named.paths));
}

}  // namespace lakefold::delta
