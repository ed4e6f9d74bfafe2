#pragma once

#include <parquet/properties.h>

#include <memory>
#include <optional>

#include "lakefold/base/io/context.h"
#include "lakefold/keyed/file_index.h"
#include "lakefold/keyed/keyed_file.h"

namespace lakefold::delta {
class DataFileWriter;
}

namespace lakefold {

// Chooses the pages and encodings that the decoder in pages/ reads.
void UseKeyedPages(const arrow::Schema& schema, int64_t page_rows,
                   parquet::WriterProperties::Builder& builder);

// Writes records that come in key order into one file, with small pages and a key index.
class KeyedWriter {
 public:
  KeyedWriter(const Context& context, const SetFormat& format, int64_t run, int number);
  ~KeyedWriter();

  void Write(const BatchPtr& records);
  // Finishes the file and describes it. Returns nothing if no records were written.
  std::optional<KeyedFile> Close();

 private:
  void Open(int64_t row_bytes);
  void IndexSequences(const arrow::RecordBatch& records, size_t first_stride);

  const Context& context_;
  const SetFormat& format_;
  const int number_;
  std::unique_ptr<delta::DataFileWriter> writer_;
  KeyIndex index_;
  SequenceIndex sequences_;
  KeyOrder order_;
  int64_t rows_ = 0;
  int64_t bytes_ = 0;
};

}  // namespace lakefold
