#pragma once

#include <arrow/io/type_fwd.h>

#include <memory>

namespace lakefold {

// Takes over the descriptor of a local file. The result's WillNeed() costs next to nothing if the file is in
// the page cache, whereas Arrow's own file calls the system for every range.
std::shared_ptr<arrow::io::RandomAccessFile> OpenLocalInput(int descriptor);

}  // namespace lakefold
