#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "lakefold/delta/row_set.h"
#include "lakefold/target/transaction.h"

namespace lakefold::target {

// Rows of a list of files, by the file's position in it.
using RowsByFile = std::map<uint32_t, delta::RowSet>;

// The files that `rows` are in, under deletion vectors that hold those too. The vectors are written to one
// file in `root`; unless they are to be `kept`, they are inline, as they only serve to rewrite the files.
std::map<uint32_t, delta::AddFile> WithRowsDeleted(const Transaction& transaction, const std::string& root,
                                                   const RowsByFile& rows, bool kept,
                                                   const std::function<delta::AddFile(uint32_t)>& file_at);

}  // namespace lakefold::target
