#include "lakefold/base/io/folder_watch.h"

#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <filesystem>

#include "lakefold/base/io/storage.h"

namespace lakefold {
namespace {

// The kernel's allowance is shared with the user's other programs.
constexpr size_t kMostWatchedFolders = 4'096;

bool IsHiddenName(std::string_view name) { return name.starts_with('.') || name.starts_with('_'); }

// A file that is created to be written is told of again when it is closed. A link is whole at once.
bool IsWholeWhenCreated(const std::string& path) {
  struct stat status{};
  return lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_nlink > 1;
}

}  // namespace

FolderWatch::FolderWatch() : descriptor_(inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {}

FolderWatch::~FolderWatch() {
  if (descriptor_ >= 0) close(descriptor_);
}

bool FolderWatch::Add(const std::string& folder, size_t number) {
  if (watches_.size() >= kMostWatchedFolders) return false;
  const int watch = inotify_add_watch(descriptor_, folder.c_str(),
                                      IN_CLOSE_WRITE | IN_MOVED_TO | IN_CREATE | IN_DELETE | IN_ONLYDIR);
  if (watch < 0) return false;
  watches_[watch].folder = folder;
  if (!watches_[watch].numbers.insert(number).second) return true;
  std::error_code unreadable;
  for (std::filesystem::directory_iterator entry(folder, unreadable), end; entry != end;
       entry.increment(unreadable)) {
    if (entry->is_directory(unreadable) && !IsHiddenName(entry->path().filename().string()))
      Add(entry->path(), number);
  }
  return true;
}

std::set<size_t> FolderWatch::TakeStirred() {
  std::set<size_t> stirred;
  std::array<char, 16 << 10> buffer{};
  for (ssize_t size = 0; (size = read(descriptor_, buffer.data(), buffer.size())) > 0;) {
    inotify_event event{};
    for (const char* next = buffer.data(); next < buffer.data() + size; next += sizeof event + event.len) {
      std::memcpy(&event, next, sizeof event);
      const auto watched = watches_.find(event.wd);
      if (watched == watches_.end()) continue;
      const std::string name = event.len > 0 ? next + sizeof event : "";
      const std::string path = JoinPath(watched->second.folder, name);
      if ((event.mask & IN_CREATE) != 0 && !IsWholeWhenCreated(path)) continue;
      for (const size_t number : watched->second.numbers) {
        if ((event.mask & IN_ISDIR) != 0 && !IsHiddenName(name)) Add(path, number);
        stirred.insert(number);
      }
      if ((event.mask & IN_IGNORED) != 0) watches_.erase(watched);
    }
  }
  return stirred;
}

}  // namespace lakefold
