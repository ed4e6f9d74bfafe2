#include "lakefold/write/repair/drop_feature.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include "lakefold/base/text.h"
#include "lakefold/delta/history.h"
#include "lakefold/delta/protocol/features.h"
#include "lakefold/table/errors.h"
#include "lakefold/write/slices/rewriting.h"

namespace lakefold {
namespace {

bool HasStruct(const FieldPtr& field) {
  const arrow::DataType& type = *field->type();
  if (type.id() == arrow::Type::STRUCT) return true;
  return std::ranges::any_of(type.id() == arrow::Type::MAP ? type.field(0)->type()->fields() : type.fields(),
                             HasStruct);
}

// Streams and the change feed read the earlier files by these names, which cannot reach into structs.
std::string NamesInMappedFiles(const delta::TableConfig& config) {
  delta::StringMap names;
  for (int column = 0; column < config.schema()->num_fields(); ++column) {
    const FieldPtr& field = config.schema()->field(column);
    if (HasStruct(field))
      throw Error(kCannotAlter,
                  fmt::format("column mapping cannot be dropped, as `{}` has fields", field->name()))
          .Help("copy the rows into a new table");
    names[ToLower(field->name())] = ToLower(config.physical_schema()->field(column)->name());
  }
  return nlohmann::json(names).dump();
}

}  // namespace

PreparedWrite PrepareDropFeature(const TableState& table, std::string_view name) {
  PreparedWrite write(table, "DROP FEATURE");
  const delta::TableConfig former = write.config();
  const std::set<std::string> features = delta::FeaturesOf(former.protocol());
  const auto found = std::ranges::find_if(features, [&](const std::string& feature) {
    return EqualsIgnoreCase(feature, name) || EqualsIgnoreCase(feature, fmt::format("{}-preview", name));
  });
  if (found == features.end())
    throw Error(kCannotAlter,
                fmt::format("`{}` does not have the feature `{}`", table.definition().name, name))
        .Note(fmt::format("it has {}", fmt::join(features, ", ")));
  const std::string feature = found->substr(0, found->find("-preview"));
  write.parameters["featureName"] = feature;
  if (feature == "columnMapping" && former.column_mapping() != "none")
    write.parameters[delta::kFormerColumnNames] = NamesInMappedFiles(former);
  write.Reconfigure(delta::WithoutFeature(former, feature));
  const bool needs_all = delta::NeedsNewFiles(former, write.config()) || feature == "variantShredding";
  RewriteFiles(write, former, [&](const delta::AddFile& file) {
    return needs_all || (feature == "deletionVectors" && file.deletion_vector);
  });
  return write;
}

}  // namespace lakefold
