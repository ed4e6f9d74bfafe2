#include "lakefold/connect/files/listing.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <filesystem>
#include <span>
#include <unordered_set>

#include "lakefold/base/io/absolute_path.h"
#include "lakefold/base/text.h"
#include "lakefold/connect/errors.h"
#include "lakefold/connect/files/unfinished.h"
#include "lakefold/delta/protocol/paths.h"
#include "lakefold/formats/errors.h"

namespace lakefold {
namespace {

constexpr size_t kMaxAlternatives = 10'000;

// Expands a glob's alternatives, so that `a{b,c}` gives `ab` and `ac`.
std::vector<std::string> ExpandBraces(const std::string& glob) {
  std::vector<std::string> expanded;
  for (std::vector<std::string> pending = {glob}; !pending.empty();) {
    const std::string text = std::move(pending.back());
    pending.pop_back();
    const size_t open = text.rfind('{');
    const size_t close = text.find('}', open);
    if (close == std::string::npos) expanded.push_back(text);
    for (size_t start = open; close != std::string::npos && start < close;) {
      const size_t end = std::min(text.find(',', ++start), close);
      pending.push_back(text.substr(0, open) + text.substr(start, end - start) + text.substr(close + 1));
      start = end;
    }
    if (expanded.size() + pending.size() > kMaxAlternatives) {
      throw Error(kLimitExceeded,
                  fmt::format("the glob {} has more than {} alternatives", glob, kMaxAlternatives));
    }
  }
  return expanded;
}

bool Matches(const std::string& glob, std::string_view name) {
  return fnmatch(glob.c_str(), std::string(name).c_str(), 0) == 0;
}

bool IsSkipped(const FileInfo& entry) {
  const std::string_view name = FileName(entry.path);
  if (name.starts_with('_')) return !entry.is_folder || name.find('=') == std::string_view::npos;
  return name.starts_with('.');
}

bool HoldsFile(Storage& storage, const FileInfo& entry) {
  return !entry.is_folder || std::ranges::any_of(storage.List(entry.path), [&](const FileInfo& child) {
    return !child.is_link && HoldsFile(storage, child);
  });
}

std::vector<std::string> Segments(std::string_view path) {
  std::vector<std::string> segments;
  for (const auto& segment : std::filesystem::path(path)) {
    if (!segment.empty()) segments.push_back(segment);
  }
  return segments;
}

// Returns the length of the folders before the first wildcard, or of the whole path if it has none.
size_t BaseLength(std::string_view path) {
  const size_t wildcard = path.find_first_of("*?[{");
  return wildcard == std::string_view::npos ? path.size() : path.rfind('/', wildcard) + 1;
}

std::string PlainSpelling(std::string_view path) {
  const size_t scheme = path.find("://");
  const size_t start = scheme == std::string_view::npos ? 0 : scheme + 3;
  std::string plain = std::filesystem::path(path.substr(start)).lexically_normal();
  if (plain.size() > 1 && plain.ends_with('/')) plain.pop_back();
  return std::string(path.substr(0, start)) + (plain == "." ? "" : plain);
}

class Walker {
 public:
  Walker(Storage& storage, const ListingOptions& options, std::string base, std::string stored_base_path)
      : storage_(storage),
        options_(options),
        name_globs_(ExpandBraces(options.name_pattern)),
        base_(std::move(base)),
        stored_base_path_(std::move(stored_base_path)) {}

  // Takes what `globs` match below `entry`, which lies at `relative` below the base.
  void Visit(const FileInfo& entry, const std::string& relative, std::span<const std::string> globs) {
    if (!entry.is_folder) {
      if (globs.empty() && IsWanted(entry, FileName(entry.path))) files_.push_back(Describe(entry, relative));
      return;
    }
    const bool any_depth = !globs.empty() && globs[0] == "**";
    if (any_depth) Visit(entry, relative, globs.subspan(1));
    if (any_depth && globs.size() == 1) return;
    for (const FileInfo& child : storage_.List(entry.path)) {
      const std::string_view name = FileName(child.path);
      if (!globs.empty() && name == globs[0]) {
        Visit(child, JoinPath(relative, name), globs.subspan(1));
      } else if (name == "_temporary" && child.is_folder) {
        if (HoldsFile(storage_, child)) uploads_.push_back(Describe(child, JoinPath(relative, name)));
      } else if (!IsSkipped(child) && IsUpload(child, globs)) {
        NoteUpload(child, relative, globs);
      } else if (!IsSkipped(child) &&
                 (globs.empty() ? IsEntered(child, relative) : Matches(globs[0], name))) {
        Visit(child, JoinPath(relative, name), globs.subspan(globs.empty() || any_depth ? 0 : 1));
      } else if (name == "_delta_log") {
        throw Error(
            kInvalidOption,
            fmt::format("{} is a Delta table, whose files include rows that it has deleted", entry.path))
            .Help(fmt::format("read it as delta.`{}`", entry.path));
      }
    }
  }

  void Finish(FileListing& listing) {
    listing.has_passed_folder = has_passed_folder_;
    listing.uploads = InOrder(std::move(uploads_));
    if (!listing.uploads.empty()) DropBackups(listing.uploads);
    for (InputFile& file : InOrder(std::move(files_)))
      (file.size_bytes > 0 ? listing.files : listing.empty_files).push_back(std::move(file));
  }

 private:
  // Several alternatives of a glob may have found the same file.
  static std::vector<InputFile> InOrder(std::vector<InputFile> files) {
    std::ranges::sort(files, {}, [](const InputFile& file) { return std::tie(file.modified_us, file.name); });
    files.erase(std::ranges::unique(files, {}, &InputFile::name).begin(), files.end());
    return files;
  }

  void DropBackups(std::vector<InputFile>& uploads) const {
    std::unordered_set<std::string_view> names;
    for (const InputFile& file : files_) names.insert(file.name);
    std::erase_if(uploads, [&](const InputFile& upload) {
      const std::string_view name = FileName(upload.name);
      return names.contains(
          upload.name.substr(0, upload.name.size() - name.size()).append(WithoutUploadMark(name)));
    });
  }

  // A glob such as `*.part` asks for files with such a name, so they are no uploads.
  bool IsUpload(const FileInfo& entry, std::span<const std::string> globs) const {
    const std::string_view name = FileName(entry.path);
    const std::string_view final_name = WithoutUploadMark(name);
    if (entry.is_folder || final_name == name) return false;
    const auto asks_for_it = [&](const std::string& glob) {
      return Matches(glob, name) && WithoutUploadMark(glob) != glob;
    };
    return (globs.empty() || !asks_for_it(globs.back())) && std::ranges::none_of(name_globs_, asks_for_it);
  }

  void NoteUpload(const FileInfo& file, const std::string& parent, std::span<const std::string> globs) {
    const std::string_view final_name = WithoutUploadMark(FileName(file.path));
    if ((globs.empty() || (globs.size() == 1 && Matches(globs[0], final_name))) && IsWanted(file, final_name))
      uploads_.push_back(Describe(file, JoinPath(parent, FileName(file.path))));
  }

  // As in Spark, all that lies below a partition's folder is read.
  bool IsEntered(const FileInfo& entry, const std::string& parent) {
    const std::string relative = JoinPath(parent, FileName(entry.path));
    if (!entry.is_folder || options_.is_recursive || relative.find('=') != std::string::npos) return true;
    has_passed_folder_ = true;
    return false;
  }

  std::string BelowBasePath(const FileInfo& file) const {
    const std::string path = PlainSpelling(AbsolutePath(file.path));
    if (path.starts_with(stored_base_path_ + "/")) return path.substr(stored_base_path_.size() + 1);
    throw Error(kInvalidOption,
                fmt::format("{} is not below the basePath {}", file.path, options_.base_path));
  }

  bool IsWanted(const FileInfo& file, std::string_view name) const {
    const auto matches = [&](const std::string& glob) { return glob.empty() || Matches(glob, name); };
    return std::ranges::any_of(name_globs_, matches) &&
           (!options_.modified_after_us || file.modified_us > *options_.modified_after_us) &&
           (!options_.modified_before_us || file.modified_us < *options_.modified_before_us);
  }

  InputFile Describe(const FileInfo& info, const std::string& relative) const {
    InputFile file{info, relative.empty() ? base_ : JoinPath(base_, relative)};
    const std::string below = stored_base_path_.empty() ? relative : BelowBasePath(info);
    for (const std::string& folder : Segments(below.substr(0, below.rfind('/') + 1))) {
      const size_t equals = folder.find('=');
      if (equals == std::string::npos || equals == 0) continue;
      const std::string key = delta::PercentDecode(folder.substr(0, equals));
      const std::string value = delta::PercentDecode(folder.substr(equals + 1));
      if (options_.partition_columns && !ContainsIgnoreCase(*options_.partition_columns, key)) continue;
      file.partition.emplace_back(key, value == delta::kNullPartition ? "" : value);
    }
    return file;
  }

  Storage& storage_;
  const ListingOptions& options_;
  const std::vector<std::string> name_globs_;
  const std::string base_;
  const std::string stored_base_path_;
  std::vector<InputFile> files_;
  std::vector<InputFile> uploads_;
  bool has_passed_folder_ = false;
};

FileListing ListPath(Storage& storage, const FileRead& read, const ListingOptions& options) {
  // Only what the user wrote can hold wildcards, and not even that if a file has this very name.
  const bool literal = storage.Stat(read.storage_path).has_value();
  const std::string written = PlainSpelling(read.path);
  const std::string glob = literal ? "" : written.substr(BaseLength(written));
  const std::string stored = PlainSpelling(read.storage_path);
  const std::string folder = stored.substr(0, stored.size() - (stored.ends_with(glob) ? glob.size() : 0));

  FileListing listing{.base = PlainSpelling(written.substr(0, written.size() - glob.size()))};
  const auto root = storage.Stat(folder.empty() ? "." : folder);
  if (!root) return listing;
  Walker walker(
      storage, options, listing.base,
      options.base_path.empty() ? "" : PlainSpelling(AbsolutePath(read.resolve_path(options.base_path))));
  for (const std::string& alternative : ExpandBraces(glob)) walker.Visit(*root, "", Segments(alternative));
  listing.found = true;
  walker.Finish(listing);
  return listing;
}

}  // namespace

FileListing ListFiles(Storage& storage, const FileRead& read, const ListingOptions& options) {
  FileListing listing = ListPath(storage, read, options);
  for (const std::string& path : options.more_paths) {
    FileListing more =
        ListPath(storage, {read.syntax, path, read.resolve_path(path), {}, read.resolve_path}, options);
    if (!more.found) throw Error(kPathNotFound, fmt::format("the path {} does not exist", path));
    std::ranges::move(more.files, std::back_inserter(listing.files));
    std::ranges::move(more.empty_files, std::back_inserter(listing.empty_files));
    std::ranges::move(more.uploads, std::back_inserter(listing.uploads));
  }
  return listing;
}

}  // namespace lakefold
