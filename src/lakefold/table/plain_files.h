#pragma once

#include <cstdint>
#include <vector>

#include "lakefold/base/stream.h"
#include "lakefold/keyed/deletions.h"
#include "lakefold/table/prepared_write.h"

// These functions change a *plain* table: any but an AUTO CDC target, so its files are in no key order.
namespace lakefold {

// A row's id is its file's position in the list, times 2^32, plus its position in the file.
inline void AddRowId(RowsByFile& rows, int64_t id) { rows[id >> 32].Add(static_cast<uint32_t>(id)); }

// Reads the named columns of the live rows of the write's files, with each row's id in a last column.
Stream ScanWithIds(const PreparedWrite& write, const std::vector<std::string>& columns);
// Reads the named columns of `rows`, which lie in the write's files.
Stream ScanRows(const PreparedWrite& write, const RowsByFile& rows, const std::vector<std::string>& columns);

// Writes `rows`, matched by name, and adds their number to `count`. The caller adds the files to the table.
std::vector<delta::AddFile> WritePlainFiles(const PreparedWrite& write, const Stream& rows, int64_t& count);

// Replaces the files `old` with new ones that hold `rows`, at the list position of the first old file.
void RewritePlain(PreparedWrite& write, const std::vector<delta::AddFile>& old, const Stream& rows);

// Removes `rows` with deletion vectors if the table allows those, and otherwise by rewriting their files.
void RemoveRows(PreparedWrite& write, const RowsByFile& rows);

// Merges the newest small files of each partition once enough of one size have gathered; or, if `fully`,
// all that are small or have deleted rows. Rows keep their order.
void CompactPlainFiles(PreparedWrite& write, bool fully);

}  // namespace lakefold
