#pragma once

#include <vector>

#include "lakefold/base/io/shelf.h"
#include "lakefold/fold/fold.h"
#include "lakefold/keyed/deletions.h"
#include "lakefold/keyed/keyed_reader.h"
#include "lakefold/table/prepared_write.h"

namespace lakefold {

// The files of one set of records while a write changes them. They form runs, each in key order:
// a batch adds a run, and compaction merges runs of about one size.
struct KeyedSet {
  KeyedReader Reader(const Context& context) const { return {context, format, files}; }
  KeyedSet Only(const std::vector<uint32_t>& positions) const;

  SetFormat format;
  std::vector<KeyedFile> files;
};

// Remembers where each record of a merged run has come from. The files count in the order in which they were
// given.
class RunOrigins {
 public:
  explicit RunOrigins(const Context& context);
  // Visits the origins of the records of one of the run's files, in order.
  void ForEach(size_t file, const std::function<void(RowAddress)>& visit) const;

 private:
  friend class CdcFiles;

  Shelf addresses_;
  std::vector<std::vector<size_t>> batches_;  // By file, the numbers of its batches on the shelf.
};

// An AUTO CDC target's rows, marks and hidden values. Save() stores changes to their files in the write.
class CdcFiles {
 public:
  explicit CdcFiles(PreparedWrite& write);

  PreparedWrite& write() const { return write_; }
  const fold::Layout& layout() const { return layout_; }
  int64_t NewRun() { return write_.manifest.cdc->next_run++; }

  // Takes out `rows`: by deletion vectors, or by rewriting their files if the table allows none.
  void Remove(KeyedSet& set, const RowsByFile& rows);
  // Writes the live records of the files at `positions` in a set as one new run, on this machine.
  std::vector<KeyedFile> WriteRun(int set_number, const std::vector<uint32_t>& positions,
                                  RunOrigins* origins = nullptr);
  void Save();

  fold::Sets<KeyedSet> sets;

 private:
  PreparedWrite& write_;
  fold::Layout layout_;
};

}  // namespace lakefold
