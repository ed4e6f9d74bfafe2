#pragma once

#include <arrow/io/interfaces.h>

#include <memory>
#include <string>

#include "lakefold/base/avro/cursor.h"
#include "lakefold/formats/format.h"
#include "lakefold/formats/text_input.h"

namespace lakefold {

// Whether the file starts like a container file of Avro's.
bool IsAvroFile(Storage& storage, const InputFile& file);

// Walks the records of a container file, without those in its blocks before `unread_from`.
// Its failures are kMalformedRecord, and name the place.
class AvroFile {
 public:
  static constexpr int64_t kMostBlockBytes = 512 << 20;

  AvroFile(Storage& storage, const InputFile& file);

  const avro::SchemaHandle& schema() const { return schema_; }
  FilePlace place() const { return {file_.path, records_, 0, "record"}; }

  // Has `read` take the next record from the cursor that it is given. Returns false at the end.
  template <typename Read>
  bool ReadRecord(const Read& read) try {
    if (left_in_block_ == 0 && !NextBlock()) return false;
    ++records_;
    cursor_.StartDatum();
    read(cursor_);
    if (--left_in_block_ == 0) cursor_.CheckEnd();
    return true;
  } catch (const Error& error) {
    throw Placed(error);
  }

 private:
  void ReadHeader();
  bool NextBlock();
  int64_t ReadLong();
  std::string ReadBytes(int64_t count);
  Error Placed(const Error& error) const;

  Storage& storage_;
  const InputFile file_;
  std::shared_ptr<arrow::io::InputStream> input_;
  int64_t position_ = 0;
  avro::SchemaHandle schema_;
  std::string codec_ = "null";
  std::string marker_;
  std::string block_;
  avro::DatumCursor cursor_{{}};
  int64_t left_in_block_ = 0;
  int64_t records_ = 0;
};

}  // namespace lakefold
