#include "lakefold/table/schema_plan.h"

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>
#include <fmt/core.h>

#include "lakefold/base/field_index.h"
#include "lakefold/base/leaves.h"
#include "lakefold/base/text.h"
#include "lakefold/base/types.h"
#include "lakefold/base/variant.h"
#include "lakefold/delta/snapshot.h"
#include "lakefold/table/errors.h"
#include "lakefold/table/former_columns.h"

namespace lakefold {
namespace {

Error TypeChanged(const TableState& table, const arrow::Field& field, const arrow::DataType& incoming) {
  return {kColumnTypeChanged,
          fmt::format("column `{}` of `{}` is {}, and cannot take {}", field.name(), table.definition().name,
                      TypeName(*field.type()), TypeName(incoming))};
}

void CheckDeclared(const TableState& table, const arrow::FieldVector& declared, const FieldIndex& names,
                   const arrow::Field& incoming) {
  const auto index = names.Find(incoming.name());
  if (!index) {
    throw Error(kUndeclaredColumn, fmt::format("`{}` does not declare the column `{}`",
                                               table.definition().name, incoming.name()))
        .Help("add it to the table's columns, or leave it out of the flow");
  }
  const TypePtr wider = WiderType(declared[*index]->type(), incoming.type());
  if (!wider || !wider->Equals(declared[*index]->type())) {
    throw TypeChanged(table, *declared[*index], *incoming.type()).Help("cast it, or declare another type");
  }
}

}  // namespace

arrow::FieldVector DeclaredColumns(const TableState& table, const arrow::FieldVector& incoming) {
  if (const SchemaPtr& declared = table.definition().declared_schema) {
    arrow::FieldVector fields =
        FieldsAfter(ChangesOfFormerNames(table, declared->fields()), declared->fields());
    const FieldIndex names(fields);
    for (const FieldPtr& field : incoming) CheckDeclared(table, fields, names, *field);
    return fields;
  }
  arrow::FieldVector fields;
  const auto& comments = table.definition().column_comments;
  for (const FieldPtr& field : incoming) {
    fields.push_back(arrow::field(field->name(), field->type(),
                                  !table.definition().not_null_columns.contains(ToLower(field->name()))));
    if (const auto comment = comments.find(ToLower(field->name())); comment != comments.end()) {
      fields.back() = fields.back()->WithMetadata(
          arrow::key_value_metadata({std::string(delta::kCommentKey)}, {comment->second}));
    }
  }
  return fields;
}

arrow::FieldVector WithTypedItems(arrow::FieldVector fields) {
  const auto typed = [](const TypePtr& leaf) { return leaf->id() == arrow::Type::NA ? arrow::utf8() : leaf; };
  for (FieldPtr& field : fields) {
    const TypePtr& type = field->type();
    if (type->num_fields() == 0 || ContainsVariant(*type)) continue;
    field = field->WithType(type->id() == arrow::Type::STRUCT ? arrow::struct_(WithTypedItems(type->fields()))
                                                              : ChangeLeafTypes(type, typed));
  }
  return fields;
}

arrow::FieldVector EvolveColumns(const TableState& table, const arrow::FieldVector& incoming) {
  const bool declared = table.definition().declared_schema != nullptr;
  arrow::FieldVector fields = table.schema() ? table.schema()->fields() : arrow::FieldVector();
  const bool has_rows = table.schema() && !table.snapshot()->files().empty();
  FieldIndex names(fields);
  for (FieldPtr& field : DeclaredColumns(table, incoming)) {
    const auto index = names.Find(field->name());
    // A column cannot become NOT NULL in a table with rows, since those were never checked.
    if (has_rows && (!index || fields[*index]->nullable())) field = field->WithNullable(true);
    if (!index) {
      fields.push_back(field);
      names.Append(field->name());
      continue;
    }
    FieldPtr& stored = fields[*index];
    const TypePtr wider = WiderType(stored->type(), field->type());
    if (!wider) {
      throw TypeChanged(table, *stored, *field->type())
          .Note("a column's type may only widen")
          .Help(
              "give it the stored type, with a cast or a reader's schemaHints; or keep its old values under "
              "another name with ALTER TABLE ... RENAME COLUMN, and ADD COLUMN it anew");
    }
    if (!declared && field->metadata()) stored = stored->WithMergedMetadata(field->metadata());
    stored = (declared ? field->WithName(stored->name()) : stored)->WithType(wider);
  }
  return WithTypedItems(std::move(fields));
}

void CheckNotNull(const arrow::RecordBatch& rows, const arrow::Schema& schema,
                  const std::string& table_name) {
  for (const FieldPtr& field : schema.fields()) {
    if (field->nullable()) continue;
    const auto index = FindField(rows.schema()->fields(), field->name());
    if ((index ? rows.column(*index)->null_count() : rows.num_rows()) > 0) {
      throw Error(kNotNullViolation,
                  fmt::format("column `{}` of `{}` is NOT NULL, but a row has no value for it", field->name(),
                              table_name));
    }
  }
}

}  // namespace lakefold
