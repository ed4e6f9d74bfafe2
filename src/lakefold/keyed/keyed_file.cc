#include "lakefold/keyed/keyed_file.h"

#include <arrow/type.h>

#include "lakefold/base/types.h"
#include "lakefold/delta/protocol/table_config.h"

namespace lakefold {

BatchPtr KeyedColumns::ToFile(const BatchPtr& batch) const { return Conform(batch, logical); }

BatchPtr KeyedColumns::FromFile(const BatchPtr& batch) const {
  return Conform(delta::Rename(Conform(batch, physical), logical), folded);
}

KeyedColumns KeyedColumns::Only(const std::vector<int>& positions) const {
  arrow::FieldVector in_table;
  arrow::FieldVector in_files;
  for (const int position : positions) {
    const int index = FindField(logical->fields(), folded->field(position)->name()).value();
    in_table.push_back(logical->field(index));
    in_files.push_back(physical->field(index));
  }
  const SchemaPtr schema = arrow::schema(in_table);
  return {schema, schema, arrow::schema(in_files)};
}

std::string SetFormat::SequenceType() const {
  return TypeName(*columns.folded->field(sequence.value())->type());
}

}  // namespace lakefold
