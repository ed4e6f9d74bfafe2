#include "lakefold/cli/machine.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "lakefold/base/error.h"
#include "lakefold/base/uuid.h"
#include "lakefold/catalog/credentials.h"
#include "lakefold/cloud/object_storage.h"

namespace lakefold::cli {

Machine::Machine(Storage& local, const Arguments& arguments, const std::string& warehouse)
    : is_remote_(cloud::IsObjectUrl(warehouse)) {
  RefuseCredentialsInPath(warehouse, {});
  if (!is_remote_ && warehouse.find("://") != std::string::npos) {
    throw Error(
        kUnsupported,
        fmt::format("the warehouse must be a folder or an s3:// or abfss:// URL, and {} is not", warehouse));
  }
  context_.memory_limit_bytes =
      arguments.memory_limit_bytes > 0 ? arguments.memory_limit_bytes : DefaultMemoryLimitBytes();
  // Each thread has buffers of its own, which no limit could hold on a machine with many cores.
  constexpr int64_t kLeastBytesPerThread = 32 << 20;
  context_.UseThreads(static_cast<int>(
      std::min<int64_t>(arguments.threads > 0 ? arguments.threads : AvailableCores(),
                        std::max<int64_t>(context_.memory_limit_bytes / kLeastBytesPerThread, 1))));
  context_.spill_folder = is_remote_ ? JoinPath(std::filesystem::temp_directory_path().string(),
                                                "lakefold-" + Uuid::Random().ToString())
                                     : JoinPath(warehouse, ".spill");
  objects_ = cloud::WithObjectStores(local, std::max<int64_t>(context_.memory_limit_bytes / 8, 64 << 20),
                                     std::bind_front(&UnityTables::KeysFor, &catalogs_.unity));
  storage_ = catalogs_.unity.WithCommits(*objects_);
  context_.shows_catalogs_commits = std::bind_front(&UnityTables::ShowsCommitsOf, &catalogs_.unity);
  context_.storage = storage_.get();
}

Machine::~Machine() {
  std::error_code ignored;
  if (is_remote_) std::filesystem::remove_all(context_.spill_folder, ignored);
}

}  // namespace lakefold::cli
