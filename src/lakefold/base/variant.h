#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lakefold/base/arrow.h"

namespace lakefold {

// A VARIANT is held as Delta stores it: a struct of `value` and `metadata`, in the binary encoding of
// Parquet's VariantEncoding.md. Neither field is nullable, which tells it from every other struct.
TypePtr VariantType();
// The two fields may be in either order.
bool IsVariant(const arrow::DataType& type);
bool ContainsVariant(const arrow::DataType& type);
// Returns `type` with STRING in the place of each VARIANT. Conform() gives such a column JSON text.
TypePtr WithVariantsAsText(const TypePtr& type);

// Appends the JSON of the variant at `row`, which must not be NULL. Dates, times and bytes become strings.
// Throws kInvalidData if the encoding is damaged.
void AppendVariantAsJson(const arrow::Array& variants, int64_t row, std::string& json);

namespace variant {

inline constexpr int kMostDepth = 1'000;

// The lowest two bits of a value's first byte hold its Form, and the other six depend on that.
enum Form : uint8_t { kPrimitive, kShortString, kObject, kArray };

enum Primitive : uint8_t {
  kNull,
  kTrue,
  kFalse,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kDouble,
  kDecimal4,
  kDecimal8,
  kDecimal16,
  kDate,
  kTimestamp,
  kTimestampNtz,
  kFloat,
  kBinary,
  kString,
  kTime,
  kTimestampNanos,
  kTimestampNtzNanos,
  kUuid,
};

[[noreturn]] void Damaged();

inline char HeaderOf(Form form, size_t detail) { return static_cast<char>(detail << 2 | form); }
// Appends the lowest `size` bytes of a number, the least first.
void AppendNumber(__int128 number, size_t size, std::string& bytes);
size_t BytesFor(size_t number);

// Returns the key that has this id in a variant's metadata.
std::string_view KeyOf(std::string_view metadata, uint64_t id);

struct Part {
  uint64_t key_id = 0;  // It is 0 in an array.
  std::string_view value;
};

// These take an object or an array apart, and put one together. An object's items are in the order of their
// keys.
std::vector<Part> ItemsOf(std::string_view value);
std::string Container(Form form, std::span<const uint64_t> key_ids, std::span<const std::string> values);

}  // namespace variant

}  // namespace lakefold
