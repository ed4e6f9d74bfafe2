#include "lakefold/base/io/storage.h"

#include <arrow/io/interfaces.h>

#include "lakefold/base/arrow.h"
#include "lakefold/base/error.h"

namespace lakefold {

std::string Storage::Read(const std::string& path) {
  const auto file = Open(path);
  std::string bytes(Unwrap(file->GetSize()), '\0');
  bytes.resize(Unwrap(file->Read(static_cast<int64_t>(bytes.size()), bytes.data())));
  return bytes;
}

void Storage::Write(const std::string& path, std::string_view bytes) {
  const auto file = Create(path);
  Check(file->Write(bytes));
  Check(file->Close());
}

// PutIfAbsent() comes first because, unlike Replace(), it also makes a new folder durable.
bool WriteIfChanged(Storage& storage, const std::string& path, const std::string& text) {
  const std::optional<std::string> stored = ReadIfPresent(storage, path);
  if (stored == text) return false;
  if (stored || !storage.PutIfAbsent(path, text)) storage.Replace(path, text);
  return true;
}

std::optional<std::string> ReadIfPresent(Storage& storage, const std::string& path) {
  try {
    return storage.Read(path);
  } catch (const Error& error) {
    if (error.code() == kFileNotFound) return std::nullopt;
    throw;
  }
}

std::string JoinPath(std::string_view folder, std::string_view name) {
  std::string path(folder);
  if (!path.empty() && !path.ends_with('/')) path += '/';
  return path.append(name);
}

std::string_view FileName(std::string_view path) { return path.substr(path.rfind('/') + 1); }

bool IsCommittedBy(std::string_view file, std::string_view commit) {
  const std::string_view log = commit.substr(0, commit.rfind('/'));
  const std::string_view name = FileName(log);
  return name.starts_with('_') && file.starts_with(log.substr(0, log.size() - name.size()));
}

}  // namespace lakefold
