#include "lakefold/base/io/local_input.h"

#include <arrow/io/interfaces.h>
#include <fcntl.h>
#include <unistd.h>

#include <random>

#include "lakefold/base/io/storage.h"
#include "tests/support/fixtures.h"

namespace lakefold {
namespace {

TEST(LocalInput, GivesAnnouncedRangesHoweverMuchOfTheFileIsCached) {
  constexpr int64_t kFileBytes = 8 << 20;
  const test::Sandbox sandbox;
  std::string bytes(kFileBytes, 0);
  std::mt19937 random(1);
  for (char& byte : bytes) byte = static_cast<char>(random());
  sandbox.context.storage->Replace(sandbox.Path("file"), bytes);

  // The second range crosses the middle, and the last goes past the end.
  const std::vector<arrow::io::ReadRange> ranges = {
      {5, 100}, {kFileBytes / 2 - 9'000, 20'000}, {kFileBytes - 10, 50}};
  for (const int64_t cached_bytes : {kFileBytes, kFileBytes / 2, int64_t{0}}) {
    const int descriptor = open(sandbox.Path("file").c_str(), O_RDONLY | O_CLOEXEC);
    ASSERT_EQ(posix_fadvise(descriptor, cached_bytes, 0, POSIX_FADV_DONTNEED), 0);
    const auto input = OpenLocalInput(descriptor);
    Check(input->WillNeed(ranges));
    for (const auto& [offset, length] : ranges) {
      std::string read(length, 0);
      read.resize(Unwrap(input->ReadAt(offset, length, read.data())));
      EXPECT_TRUE(read == bytes.substr(offset, length)) << cached_bytes << " " << offset;
    }
  }
}

}  // namespace
}  // namespace lakefold
