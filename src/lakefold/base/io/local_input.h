#pragma once

#include <arrow/io/type_fwd.h>

#include <memory>

namespace lakefold {

// Takes over the descriptor of a local file. The result passes WillNeed() on to the system only once a read
// misses the page cache, because for cached ranges that advice costs nearly as much as reading them.
std::shared_ptr<arrow::io::RandomAccessFile> OpenLocalInput(int descriptor);

}  // namespace lakefold
