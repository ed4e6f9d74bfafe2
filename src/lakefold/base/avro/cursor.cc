#include "lakefold/base/avro/cursor.h"

#include <arrow/util/utf8.h>
#include <fmt/core.h>

#include "lakefold/base/text.h"

namespace lakefold::avro {

void DatumCursor::Fail(std::string_view problem) {
  throw Error(kMalformedAvro, fmt::format("the Avro datum {}", problem));
}

void DatumCursor::CheckUtf8(std::string_view text) {
  arrow::util::InitializeUTF8();
  if (!arrow::util::ValidateUTF8(text)) Fail("has a string that is not valid UTF-8");
}

// A negative count is followed by the block's size in bytes.
uint64_t DatumCursor::BlockCount(const Node& whole) {
  const int64_t written = Long();
  if (written < 0) Long();
  const uint64_t count = written < 0 ? -static_cast<uint64_t>(written) : written;
  values_ += count * whole.parts.front()->node_count;
  if (count > kMostValuesInDatum || values_ > kMostValuesInDatum)
    Fail(fmt::format("has more than {} values", WithCommas(kMostValuesInDatum)));
  return count;
}

void DatumCursor::Skip(const Node& type) {
  switch (type.kind) {
    case TypeKind::kNull:
      return;
    case TypeKind::kBoolean:
      return static_cast<void>(Boolean());
    case TypeKind::kInt:
      return static_cast<void>(Int());
    case TypeKind::kLong:
      return static_cast<void>(Long());
    case TypeKind::kFloat:
    case TypeKind::kDouble:
      return static_cast<void>(Bytes(type.kind == TypeKind::kFloat ? sizeof(float) : sizeof(double)));
    case TypeKind::kBytes:
    case TypeKind::kFixed:
      return static_cast<void>(BytesOf(type));
    case TypeKind::kString:
      return static_cast<void>(String());
    case TypeKind::kEnum:
      return static_cast<void>(Index(type.symbols.size()));
    case TypeKind::kUnion:
      return Skip(*type.parts[Index(type.parts.size())]);
    case TypeKind::kRecord:
      for (const RecordField& field : type.fields) Skip(*field.type);
      return;
    case TypeKind::kArray:
    case TypeKind::kMap:
      return ForEachItem(type, [&] {
        if (type.kind == TypeKind::kMap) String();
        Skip(*type.parts.front());
      });
  }
}

void DatumCursor::CheckEnd() const {
  if (!rest_.empty())
    Fail(fmt::format("is followed by {}, so it may have another schema",
                     CountOf(std::ssize(rest_), "more byte")));
}

}  // namespace lakefold::avro
