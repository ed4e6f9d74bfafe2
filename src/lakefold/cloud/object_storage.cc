#include "lakefold/cloud/object_storage.h"

#include <arrow/buffer.h>
#include <arrow/filesystem/filesystem.h>
#include <arrow/io/interfaces.h>
#include <fmt/core.h>
#include <fnmatch.h>

#include <array>
#include <filesystem>
#include <map>
#include <set>

#include "lakefold/base/io/late_library.h"
#include "lakefold/base/uuid.h"
#include "lakefold/cloud/block_cache.h"
#include "lakefold/cloud/errors.h"
#include "lakefold/cloud/object.h"

namespace lakefold::cloud {
namespace {

struct Scheme {
  std::string_view prefix;
  Store (*open)(Plugin&, const std::string&, const LentKeys&);
};

constexpr auto kSchemes = std::to_array<Scheme>({{"s3://", OpenS3Store},
                                                 {"s3a://", OpenS3Store},
                                                 {"abfss://", OpenAzureStore},
                                                 {"abfs://", OpenAzureStore},
                                                 {"gs://", OpenGcsStore}});

const Scheme* SchemeOf(std::string_view path) {
  const auto* found =
      std::ranges::find_if(kSchemes, [&](const Scheme& s) { return path.starts_with(s.prefix); });
  return found == kSchemes.end() ? nullptr : found;
}

std::unique_ptr<Plugin> LoadPlugin() {
  void* const make = FindInLibrary("liblakefold_stores.so", "MakeLakefoldPlugin");
  return std::unique_ptr<Plugin>(reinterpret_cast<decltype(&MakeLakefoldPlugin)>(make)());
}

std::string KeyOfPath(const std::string& path) {
  const std::string plain = (std::filesystem::path(path) / "").lexically_normal();
  const size_t start = plain.find_first_not_of('/');
  return start == std::string::npos ? "" : plain.substr(start, plain.size() - start - 1);
}

// Data and state files have a random part in their names, and are never written again.
bool IsWrittenOnce(const std::string& url) {
  const std::string uuid = fmt::format("{0:?<8}-{0:?<4}-{0:?<4}-{0:?<4}-{0:?<12}", "");
  return fnmatch(("*[-_]" + uuid + '*').c_str(), std::string(FileName(url)).c_str(), 0) == 0;
}

// Whether the object's size and time may be cached to identify its content. Logs, hints and catalog entries,
// whose names begin with an underscore or lie under one, can be replaced faster than their times would tell.
bool MayBeRemembered(const Object& object) {
  return IsWrittenOnce(object.url) || ('/' + object.key).find("/_") == std::string::npos;
}

FileInfo InfoAt(std::string url, const arrow::fs::FileInfo& info) {
  if (info.IsDirectory()) return {.path = std::move(url), .is_folder = true};
  return {std::move(url), info.size(), info.mtime().time_since_epoch() / std::chrono::microseconds(1)};
}

// Wraps Arrow's output stream, so that its failures name the object.
class ObjectOutput final : public arrow::io::OutputStream {
 public:
  ObjectOutput(Object object, std::shared_ptr<arrow::io::OutputStream> inner)
      : object_(std::move(object)), inner_(std::move(inner)) {}
  // An unclosed upload is aborted, because Arrow's stream would otherwise store the part that it has.
  ~ObjectOutput() override {
    if (!closed()) std::ignore = inner_->Abort();
  }

  using arrow::io::OutputStream::Write;
  arrow::Status Write(const void* data, int64_t size) override { return Named(inner_->Write(data, size)); }
  arrow::Status Close() override { return Named(inner_->Close()); }
  arrow::Result<int64_t> Tell() const override { return inner_->Tell(); }
  bool closed() const override { return inner_->closed(); }

 private:
  arrow::Status Named(const arrow::Status& status) const {
    return status.ok() ? status : arrow::Status::IOError(object_.Failure("write", status).message());
  }

  const Object object_;
  const std::shared_ptr<arrow::io::OutputStream> inner_;
};

class ObjectStorage final : public Storage {
 public:
  ObjectStorage(Storage& local, int64_t cache_bytes, KeyLender lender)
      : local_(local), lender_(std::move(lender)), blocks_(cache_bytes) {}

  std::shared_ptr<arrow::io::RandomAccessFile> Open(const std::string& path) override {
    if (!IsObjectUrl(path)) return local_.Open(path);
    const Object object = Locate(path);
    std::optional<Version> version = Recall(path);
    const auto file = OpenInArrow(object, version);
    if (!version) version = {object.Unwrap("read", file->GetSize()), static_cast<int64_t>(RandomId())};
    if (IsWrittenOnce(path)) Remember(object, *version);
    return blocks_.Open(
        fmt::format("{} {} {}", version->size_bytes, version->stamp, path), version->size_bytes,
        [object, file](int64_t offset, int64_t length) { return object.Fetch(*file, offset, length); });
  }

  std::optional<FileInfo> Stat(const std::string& path) override {
    if (!IsObjectUrl(path)) return local_.Stat(path);
    const Object object = Locate(path);
    const arrow::fs::FileInfo info =
        object.Unwrap("examine", object.store.files->GetFileInfo(object.arrow_path()));
    if (info.type() == arrow::fs::FileType::NotFound) return std::nullopt;
    return Seen(object, info);
  }

  std::vector<FileInfo> List(const std::string& folder) override {
    if (!IsObjectUrl(folder)) return local_.List(folder);
    const Object object = Locate(folder);
    std::vector<FileInfo> entries;
    for (const auto& [name, info] : object.Children())
      entries.push_back(Seen({object.store, JoinPath(folder, name), JoinPath(object.key, name)}, info));
    return entries;
  }

  std::shared_ptr<arrow::io::OutputStream> Create(const std::string& path) override {
    if (!IsObjectUrl(path)) return local_.Create(path);
    const Object object = LocateToWrite(path);
    return std::make_shared<ObjectOutput>(
        object, object.Unwrap("create", object.store.files->OpenOutputStream(object.arrow_path())));
  }

  bool PutIfAbsent(const std::string& path, std::string_view bytes) override {
    return IsObjectUrl(path) ? LocateToWrite(path).PutIfAbsent(bytes) : local_.PutIfAbsent(path, bytes);
  }

  void Replace(const std::string& path, std::string_view bytes) override {
    IsObjectUrl(path) ? LocateToWrite(path).Put(bytes) : local_.Replace(path, bytes);
  }

  void Remove(const std::string& path) override {
    IsObjectUrl(path) ? Locate(path).Remove() : local_.Remove(path);
  }

  bool MoveFolder(const std::string& from, const std::string& to) override {
    return !IsObjectUrl(from) && local_.MoveFolder(from, to);
  }

  std::shared_ptr<void> Lock(const std::string& folder) override {
    return IsObjectUrl(folder) ? nullptr : local_.Lock(folder);
  }

 private:
  // Tells one content of an object from another.
  struct Version {
    int64_t size_bytes = 0;
    int64_t stamp = 0;
  };

  Object Locate(const std::string& url) {
    const Scheme& scheme = *SchemeOf(url);
    const std::string root = url.substr(0, url.find('/', scheme.prefix.size()));
    const std::pair access(root, lender_ ? lender_(url) : LentKeys());
    const std::lock_guard lock(stores_mutex_);
    if (!stores_.contains(access)) stores_.emplace(access, OpenStore(scheme, root, access.second));
    return {stores_.at(access), url, KeyOfPath(url.substr(root.size()))};
  }

  Store OpenStore(const Scheme& scheme, const std::string& root, const LentKeys& lent) try {
    const std::string authority = root.substr(scheme.prefix.size());
    if (authority.empty()) throw Error(kInvalidUrl, "it names no bucket");
    if (!plugin_) plugin_ = LoadPlugin();
    return scheme.open(*plugin_, authority, lent);
  } catch (...) {
    const Error error = CurrentError().While("cannot use " + root);
    throw error.help().empty() ? error.Help(std::string(kStoreHelp)) : error;
  }

  // A store is probed before anything is written to it.
  Object LocateToWrite(const std::string& url) {
    Object object = Locate(url);
    const std::lock_guard lock(probed_mutex_);
    if (!probed_.contains(&object.store)) object.ProbeStore();
    probed_.insert(&object.store);
    return object;
  }

  // With the size known, opening takes no request.
  static std::shared_ptr<arrow::io::RandomAccessFile> OpenInArrow(const Object& object,
                                                                  const std::optional<Version>& version) {
    arrow::fs::FileSystem& files = *object.store.files;
    if (!version) return object.Unwrap("read", files.OpenInputFile(object.arrow_path()));
    arrow::fs::FileInfo info(object.arrow_path(), arrow::fs::FileType::File);
    info.set_size(version->size_bytes);
    return object.Unwrap("read", files.OpenInputFile(info));
  }

  FileInfo Seen(const Object& object, const arrow::fs::FileInfo& found) {
    FileInfo info = InfoAt(object.url, found);
    if (!info.is_folder && MayBeRemembered(object)) Remember(object, {info.size_bytes, info.modified_us});
    return info;
  }

  void Remember(const Object& object, Version version) {
    constexpr size_t kMostRemembered = 200'000;
    const std::lock_guard lock(versions_mutex_);
    if (versions_.size() == kMostRemembered) versions_.clear();
    versions_[object.url] = version;
  }

  std::optional<Version> Recall(const std::string& url) {
    const std::lock_guard lock(versions_mutex_);
    const auto found = versions_.find(url);
    return found == versions_.end() ? std::nullopt : std::optional(found->second);
  }

  Storage& local_;
  const KeyLender lender_;
  std::mutex stores_mutex_;
  std::unique_ptr<Plugin> plugin_;
  std::map<std::pair<std::string, LentKeys>, Store> stores_;  // By the URL of their root, and their keys.
  std::mutex probed_mutex_;
  std::set<const Store*> probed_;
  std::mutex versions_mutex_;
  std::unordered_map<std::string, Version> versions_;  // By URL, as last seen.
  BlockCache blocks_;
};

}  // namespace

std::unique_ptr<Storage> WithObjectStores(Storage& local, int64_t cache_bytes, KeyLender lender) {
  return std::make_unique<ObjectStorage>(local, cache_bytes, std::move(lender));
}

bool IsObjectUrl(std::string_view path) { return SchemeOf(path) != nullptr; }

}  // namespace lakefold::cloud
