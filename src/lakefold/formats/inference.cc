#include "lakefold/formats/inference.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>

#include "lakefold/base/field_index.h"
#include "lakefold/base/text.h"
#include "lakefold/base/types.h"
#include "lakefold/base/variant.h"
#include "lakefold/formats/errors.h"
#include "lakefold/formats/stray_files.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold {
namespace {

bool IsStruct(const TypePtr& type) { return type->id() == arrow::Type::STRUCT && !IsVariant(*type); }
bool IsList(const TypePtr& type) { return type->id() == arrow::Type::LIST; }

// Returns `known` with the fields that only `found` has, and appends their names to `added`.
TypePtr WithNewFields(const TypePtr& known, const TypePtr& found, const std::string& path,
                      std::vector<std::string>& added) {
  if (IsList(known) && IsList(found))
    return ListType(WithNewFields(known->field(0)->type(), found->field(0)->type(), path, added));
  if (!IsStruct(known) || !IsStruct(found)) return known;
  arrow::FieldVector fields = known->fields();
  FieldIndex names(fields);
  for (const FieldPtr& field : found->fields()) {
    if (const auto index = names.Find(field->name())) {
      FieldPtr& old = fields[*index];
      old = old->WithType(WithNewFields(old->type(), field->type(), path + field->name() + ".", added));
    } else {
      names.Append(field->name());
      fields.push_back(field);
      added.push_back(path + field->name());
    }
  }
  return arrow::struct_(fields);
}

// As in Spark, a field that has only ever been `{}`, or an array of that, has no type yet and is left out.
// Returns null if that is true of `guess` itself.
TypePtr WithoutEmptyObjects(const TypePtr& guess) {
  if (IsList(guess)) {
    const TypePtr element = WithoutEmptyObjects(guess->field(0)->type());
    return element ? ListType(element) : nullptr;
  }
  if (!IsStruct(guess)) return guess;
  arrow::FieldVector fields;
  for (const FieldPtr& field : guess->fields()) {
    if (const TypePtr type = WithoutEmptyObjects(field->type())) fields.push_back(field->WithType(type));
  }
  return fields.empty() ? nullptr : arrow::struct_(fields);
}

// As in Databricks, the steps `element`, `key` and `value` lead into arrays and maps.
TypePtr WithHint(const TypePtr& type, std::span<const std::string> path, const TypePtr& hinted) {
  if (path.empty()) return hinted;
  const auto inside = [&](const TypePtr& child) { return WithHint(child, path.subspan(1), hinted); };
  if (IsList(type) && EqualsIgnoreCase(path[0], "element")) return ListType(inside(type->field(0)->type()));
  if (type->id() == arrow::Type::MAP) {
    const auto& map = static_cast<const arrow::MapType&>(*type);
    if (EqualsIgnoreCase(path[0], "key")) return MapType(inside(map.key_type()), map.item_type());
    if (EqualsIgnoreCase(path[0], "value")) return MapType(map.key_type(), inside(map.item_type()));
  }
  arrow::FieldVector fields = IsStruct(type) ? type->fields() : arrow::FieldVector();
  if (const auto index = FindField(fields, path[0])) {
    fields[*index] = fields[*index]->WithType(inside(fields[*index]->type()));
  } else {
    fields.push_back(arrow::field(path[0], inside(arrow::null())));
  }
  return arrow::struct_(fields);
}

TypePtr WithoutRescueColumns(arrow::FieldVector fields, const ReaderOptions& options) {
  std::erase_if(fields, [&](const FieldPtr& field) {
    const auto is = [&](const std::string& name) {
      return !name.empty() && EqualsIgnoreCase(field->name(), name);
    };
    return is(options.rescued_column) || is(options.corrupt_column);
  });
  for (FieldPtr& field : fields) field = arrow::field(field->name(), field->type());
  return arrow::struct_(fields);
}

TypePtr PartitionColumns(std::span<const InputFile> files, const ReaderOptions& options) {
  TypePtr columns = arrow::struct_(arrow::FieldVector());
  const InputFile* previous = nullptr;
  for (const InputFile& file : files) {
    if (previous && previous->partition == file.partition) continue;
    for (const auto& [name, value] : file.partition) {
      const TypePtr& type =
          options.infer_types.value_or(true) ? GuessType(value, {}, options.TypingOf(name)) : arrow::utf8();
      columns = CommonType(columns, arrow::struct_({arrow::field(name, type)}));
    }
    previous = &file;
  }
  return Settled(columns, false);
}

// Returns a struct of columns for each file.
std::vector<TypePtr> InferEach(const Context& context, const FileFormat& format,
                               const std::shared_ptr<const ReaderOptions>& options, const TypePtr& known,
                               std::span<const InputFile> files, std::vector<std::string>& warnings) {
  const SchemaPtr columns = arrow::schema(known->fields());
  const auto tally = std::make_shared<Tally>();
  std::vector<TypePtr> types(files.size());
  context.ParallelFor(files.size(), [&](size_t index) {
    const TypePtr found = format.infer({context.storage, options, files[index], columns, columns, tally});
    types[index] = WithoutRescueColumns(found->fields(), *options);
  });

  std::ranges::move(tally->Warnings(*context.storage), std::back_inserter(warnings));
  return types;
}

void RefuseNewColumns(const TypePtr& known, const std::vector<TypePtr>& types,
                      std::span<const InputFile> files) {
  for (size_t index = 0; index < types.size(); ++index) {
    std::vector<std::string> added;
    if (const TypePtr found = WithoutEmptyObjects(types[index])) WithNewFields(known, found, "", added);
    if (added.empty()) continue;
    throw Error(kNewColumn,
                fmt::format("{} has the new column `{}`", files[index].path, fmt::join(added, "`, `")))
        .Help("schemaEvolutionMode is failOnNewColumns: add the column to the schema or to schemaHints");
  }
}

std::string TypeText(const arrow::DataType& type) {
  if (type.id() == arrow::Type::STRUCT && !IsVariant(type))
    return fmt::format("struct<{}>", SchemaText(arrow::Schema(type.fields())));
  if (type.id() == arrow::Type::LIST) return fmt::format("array<{}>", TypeText(*type.field(0)->type()));
  if (type.id() != arrow::Type::MAP) return TypeName(type);
  const auto& map = static_cast<const arrow::MapType&>(type);
  return fmt::format("map<{}, {}>", TypeText(*map.key_type()), TypeText(*map.item_type()));
}

}  // namespace

TypePtr WithHints(TypePtr type, std::span<const SchemaHint> hints, size_t longest_path) {
  for (const SchemaHint& hint : hints) {
    if (hint.path.size() <= longest_path) type = WithHint(type, hint.path, hint.type);
  }
  return type;
}

SchemaPtr InferColumns(const Context& context, const FileFormat& format,
                       const std::shared_ptr<const ReaderOptions>& options, const SchemaPtr& known,
                       std::span<const InputFile> files, std::vector<std::string>& warnings) {
  const SchemaPtr& start = options->schema ? options->schema : known;
  TypePtr columns = WithoutRescueColumns(start ? start->fields() : arrow::FieldVector(), *options);
  std::vector<std::string> added;
  if (!start || options->evolution == Evolution::kAddNewColumns) {
    // Hints alone are no reason to take a row for the header.
    const TypePtr expected = start || format.sorts_columns ? WithHints(columns, options->hints, 1) : columns;
    TypePtr found = format.typed ? columns : arrow::struct_(arrow::FieldVector());
    const std::vector<TypePtr> types = InferEach(context, format, options, expected, files, warnings);
    RefuseStrayFiles(format, *options, arrow::Schema(columns->fields()).field_names(), types, files);
    for (const TypePtr& type : types) found = format.merge(found, type);
    if (format.sorts_columns) found = WithHints(found, options->hints, 1);
    if (const TypePtr filled = WithoutEmptyObjects(found)) {
      found = Settled(filled, format.sorts_columns);
      columns = format.typed ? found : WithNewFields(columns, found, "", added);
    }
  } else if (options->evolution == Evolution::kFailOnNewColumns) {
    columns = WithHints(columns, options->hints);
    RefuseNewColumns(columns, InferEach(context, format, options, columns, files, warnings), files);
  }
  if (options->schema && known) columns = WithNewFields(columns, arrow::struct_(known->fields()), "", added);
  columns = WithHints(WithNewFields(columns, PartitionColumns(files, *options), "", added), options->hints);
  return arrow::schema(WithoutRescueColumns(columns->fields(), *options)->fields());
}

std::string SchemaText(const arrow::Schema& schema) {
  std::vector<std::string> columns;
  for (const FieldPtr& field : schema.fields())
    columns.push_back(sql::Quote(field->name(), '`') + " " + TypeText(*field->type()));
  return sql::Join(columns);
}

}  // namespace lakefold
