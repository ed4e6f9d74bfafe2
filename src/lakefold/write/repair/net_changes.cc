#include "lakefold/write/repair/net_changes.h"

#include <arrow/array/builder_binary.h>
#include <arrow/record_batch.h>

#include <mutex>
#include <numeric>

#include "lakefold/delta/table_writer.h"
#include "lakefold/fold/order/sort_keys.h"
#include "lakefold/keyed/sorter.h"
#include "lakefold/table/change_files.h"

namespace lakefold {
namespace {

// In `sorted`, the deletes of one identity come before its inserts, and are paired with them in order.
BatchPtr NetChanges(const BatchPtr& sorted, std::span<const int> identity, fold::Counts& counts) {
  const int type_column = sorted->num_columns() - 1;
  std::vector<int> columns(type_column);
  std::iota(columns.begin(), columns.end(), 0);
  const fold::SortKeys identities(*sorted, identity);
  const fold::SortKeys values(*sorted, columns);
  const auto& types = static_cast<const arrow::StringArray&>(*sorted->column(type_column));

  std::vector<int32_t> rows;
  arrow::StringBuilder net_types;
  const auto add = [&](int32_t row, std::string_view type) {
    rows.push_back(row);
    Check(net_types.Append(type));
  };
  for (int32_t begin = 0, end = 0; begin < identities.size(); begin = end) {
    int32_t inserts = begin;
    for (; end < identities.size() && identities[end] == identities[begin]; ++end)
      inserts += types.GetView(end) == kDeleteChange ? 1 : 0;
    const int32_t pairs = std::min(inserts - begin, end - inserts);
    for (int32_t pair = 0; pair < pairs; ++pair) {
      if (values[begin + pair] == values[inserts + pair]) continue;
      add(begin + pair, kPreimageChange);
      add(inserts + pair, kPostimageChange);
      ++counts.updated_rows;
    }
    for (int32_t row = begin + pairs; row < inserts; ++row, ++counts.deleted_rows) add(row, kDeleteChange);
    for (int32_t row = inserts + pairs; row < end; ++row, ++counts.inserted_rows) add(row, kInsertChange);
  }
  return Unwrap(
      Take(sorted, rows)
          ->SetColumn(type_column, sorted->schema()->field(type_column), Unwrap(net_types.Finish())));
}

}  // namespace

fold::Counts WriteNetChanges(PreparedWrite& write, const Stream& changes, const std::vector<int>& identity) {
  const Context& context = write.context();
  const SchemaPtr schema = WithChangeType(write.config().schema());
  const Sorter sorter(context, Conformed(changes, schema), identity);
  fold::Counts counts;
  std::mutex mutex;
  std::vector<Piece> pieces;
  for (const KeyPart& part : CutIntoParts(sorter.Samples(), Sizes(context), context.threads)) {
    for (const KeyRange& range : part) {
      pieces.emplace_back([&, range] {
        fold::Counts own;
        const BatchPtr net = NetChanges(sorter.ReadSorted(range), identity, own);
        const std::lock_guard lock(mutex);
        counts += own;
        return StreamOf(schema, {net});
      });
    }
  }
  const Stream net = ReadAhead(schema, pieces, context.threads);
  if (write.has_change_feed())
    write.change_files = delta::WriteChanges(context, write.root(), write.config(), net);
  while (net.next()) {
  }
  return counts;
}

}  // namespace lakefold
