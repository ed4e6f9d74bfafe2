#pragma once

#include <map>
#include <set>
#include <string>

namespace lakefold {

// Tells at once when files arrive in local folders. It is only a hint: it misses what other machines do to a
// network share, and whatever lies past the kernel's limits on watches.
class FolderWatch {
 public:
  FolderWatch();
  ~FolderWatch();
  FolderWatch(const FolderWatch&) = delete;
  FolderWatch& operator=(const FolderWatch&) = delete;

  // Watches a folder and those below it, apart from hidden ones, under a number of the caller's choice.
  // Returns false if it cannot, as when the folder does not exist yet.
  bool Add(const std::string& folder, size_t number);
  // This can be read whenever TakeStirred() may have something. It is negative if nothing can be watched.
  int descriptor() const { return descriptor_; }
  // Returns the numbers of the folders in which a file has been finished, moved in or removed since the last
  // call.
  std::set<size_t> TakeStirred();

 private:
  struct Watched {
    std::string folder;
    std::set<size_t> numbers;
  };

  const int descriptor_;
  std::map<int, Watched> watches_;
};

}  // namespace lakefold
