#include "lakefold/write/slices/cdc_files.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "lakefold/base/types.h"
#include "lakefold/keyed/keyed_writer.h"
#include "lakefold/keyed/sorter.h"
#include "lakefold/write/slices/cdc_plan.h"

namespace lakefold {
namespace {

SetFormat StateFormat(const PreparedWrite& write, const SchemaPtr& schema, const std::vector<int>& keys) {
  return {write.state_folder(), {schema, schema, schema}, keys};
}

std::string KeyTypes(const fold::Layout& layout) {
  std::string types;
  for (const int key : layout.key_columns())
    types += (types.empty() ? "" : ",") + TypeName(*layout.rows()->field(key)->type());
  return types;
}

}  // namespace

KeyedSet KeyedSet::Only(const std::vector<uint32_t>& positions) const {
  KeyedSet chosen{format};
  for (const uint32_t position : positions) chosen.files.push_back(files.at(position));
  return chosen;
}

RunOrigins::RunOrigins(const Context& context)
    : addresses_(std::make_shared<ShelfRoom>(context), arrow::schema({AddressField()})) {}

void RunOrigins::ForEach(size_t file, const std::function<void(RowAddress)>& visit) const {
  for (const size_t number : batches_[file]) {
    const arrow::Int64Array addresses(addresses_.Get(number)->column_data(0));
    for (const int64_t address : std::span(addresses.raw_values(), addresses.length()))
      visit(std::bit_cast<RowAddress>(address));
  }
}

CdcFiles::CdcFiles(PreparedWrite& write)
    : write_(write), layout_(LayoutOf(*write.config().schema(), write.manifest.cdc.value())) {
  const delta::TableConfig& config = write.config();
  const CdcState& state = *write.manifest.cdc;
  sets.rows.format = {
      write.root(), {layout_.rows(), config.schema(), config.physical_schema()}, layout_.key_columns(), true};
  sets.rows.format.codec = delta::ChosenCodec(config).value_or(arrow::Compression::SNAPPY);
  for (const delta::AddFile& file : write.files) {
    const auto order = state.row_files.find(file.path);
    sets.rows.files.push_back(
        {file, order == state.row_files.end() ? std::nullopt : std::optional(order->second)});
  }
  sets.marks = {StateFormat(write, layout_.marks(), layout_.mark_key_columns()), state.marks};
  sets.hidden = {StateFormat(write, layout_.hidden(), layout_.key_columns()), state.hidden};
  if (layout_.shape().stored_as == fold::StoredAs::kScd2) {
    sets.rows.format.sequence = sets.hidden.format.sequence = layout_.kept_count();
    sets.marks.format.sequence = static_cast<int>(layout_.key_columns().size());
  }
  if (state.key_types == KeyTypes(layout_)) return;
  for (int set = 0; set < fold::kSetCount; ++set) {
    for (KeyedFile& file : sets[set].files) file.order.reset();
  }
}

void CdcFiles::Remove(KeyedSet& set, const RowsByFile& rows) {
  const Context& context = write_.context();
  const bool allows_vectors =
      !set.format.is_public || write_.config().IsEnabled(delta::kEnableDeletionVectors);
  RowsByFile marked;
  std::vector<uint32_t> to_rewrite;
  for (const auto& [position, removed] : rows) {
    if (removed.size() == set.files[position].live_rows()) {
      set.files[position] = {};
    } else if (allows_vectors) {
      marked[position] = removed;
    } else {
      to_rewrite.push_back(position);
    }
  }
  AddToDeletionVectors(*context.storage, set.format.root, marked,
                       [&](uint32_t position) -> auto& { return set.files[position].file; });
  context.ParallelFor(to_rewrite.size(), [&](size_t i) {
    KeyedFile& file = set.files[to_rewrite[i]];
    KeyedWriter writer(context, set.format, file.order->run, static_cast<int>(i));
    const Stream remaining = LiveRecords(*context.storage, set.format, file.file, rows.at(to_rewrite[i]));
    while (const BatchPtr batch = remaining.next()) writer.Write(batch);
    file = writer.Close().value();
  });
  std::erase_if(set.files, [](const KeyedFile& file) { return file.file.path.empty(); });
}

std::vector<KeyedFile> CdcFiles::WriteRun(int set_number, const std::vector<uint32_t>& positions,
                                          RunOrigins* origins) {
  const KeyedSet set = sets[set_number].Only(positions);
  const Context& context = write_.context();
  const KeyedReader reader = set.Reader(context);
  const Sorter sorter(context, reader.Scan(origins != nullptr), set.format.keys);
  const std::vector<KeyPart> parts = CutIntoParts(sorter.Samples(), Sizes(context), context.threads);
  const int64_t run = NewRun();
  std::vector<std::optional<KeyedFile>> written(parts.size());
  std::vector<std::vector<size_t>> batches(parts.size());
  context.ParallelFor(parts.size(), [&](size_t part) {
    KeyedWriter writer(context, set.format, run, static_cast<int>(part));
    for (const KeyRange& range : parts[part]) {
      const BatchPtr records = sorter.ReadSorted(range);
      writer.Write(records);
      if (origins != nullptr)
        batches[part].push_back(
            origins->addresses_.Put(Unwrap(records->SelectColumns({records->num_columns() - 1}))));
    }
    written[part] = writer.Close();
  });
  std::vector<KeyedFile> merged;
  for (size_t part = 0; part < parts.size(); ++part) {
    if (!written[part]) continue;
    merged.push_back(std::move(*written[part]));
    if (origins != nullptr) origins->batches_.push_back(std::move(batches[part]));
  }
  return merged;
}

void CdcFiles::Save() {
  CdcState& state = *write_.manifest.cdc;
  state.key_types = KeyTypes(layout_);
  state.cells.clear();
  for (const fold::Cell& cell : layout_.cells()) state.cells.push_back(cell.path);
  state.marks = sets.marks.files;
  state.hidden = sets.hidden.files;
  state.row_files.clear();
  write_.files.clear();
  for (const KeyedFile& keyed : sets.rows.files) {
    write_.files.push_back(keyed.file);
    if (keyed.order) state.row_files[keyed.file.path] = *keyed.order;
  }
}

}  // namespace lakefold
