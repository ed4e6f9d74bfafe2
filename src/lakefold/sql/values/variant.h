#pragma once

#include <string>
#include <string_view>

#include "lakefold/base/arrow.h"
#include "lakefold/sql/values/value.h"

namespace lakefold::sql {

// Within a query a variant is normalised JSON text (ToVariant), and outside it has the encoding of
// base/variant.h.

// Appends a JSON text to a builder of VariantType(). Returns false if it is not valid, or has a key twice.
[[nodiscard]] bool AppendAsVariant(std::string_view json, arrow::ArrayBuilder& builder);
// Encodes a column of normalised texts.
ArrayPtr EncodeVariants(const arrow::Array& texts);

// Returns the type that holds all of these variants, as schema_of_variant() writes it. NULLs are passed over.
std::string SchemaOfVariants(Args variants);

}  // namespace lakefold::sql
