#include "lakefold/write/cdc/key_changes.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <map>
#include <set>

#include "lakefold/base/decoded_changes.h"
#include "lakefold/fold/moved_rows.h"
#include "lakefold/fold/order/sort_keys.h"
#include "lakefold/write/slices/cdc_flow.h"
#include "lakefold/write/slices/slice_runner.h"

namespace lakefold {
namespace {

using KeySet = std::set<std::string, std::less<>>;

bool IsSet(const ArrayPtr& flags, int64_t row) {
  return flags && static_cast<const arrow::BooleanArray&>(*flags)[row].value_or(false);
}

// Recognises the two halves of a change of key: the delete of the old key, and the upsert of the new.
class KeyChangeHalves {
 public:
  explicit KeyChangeHalves(const fold::NewEvents& events) : events_(events) {
    if (events.sequence->type_id() != arrow::Type::STRUCT) return;
    const auto& positions = static_cast<const arrow::StructArray&>(*events.sequence);
    const int field = positions.struct_type()->GetFieldIndex(std::string(decoded::kNewKey));
    if (field < 1 || positions.field(field)->type_id() != arrow::Type::BOOL) return;
    is_new_key_ = positions.field(field);
    places_.assign(positions.fields().begin(), positions.fields().begin() + field);
  }

  bool IsUpsert(int32_t row) const { return IsSet(is_new_key_, row) && !IsDelete(row); }
  bool IsDelete(int32_t row) const { return IsSet(events_.is_delete, row); }
  // Returns each event's place in the source's log, which is the same for both halves of a change.
  fold::SortKeys Places() const { return fold::SortKeys(places_); }

 private:
  const fold::NewEvents events_;
  ArrayPtr is_new_key_;
  arrow::ArrayVector places_;
};

template <typename Predicate>
std::vector<int32_t> RowsWhere(const BatchPtr& batch, Predicate holds) {
  std::vector<int32_t> rows;
  for (int32_t row = 0; row < batch->num_rows(); ++row) {
    if (holds(row)) rows.push_back(row);
  }
  return rows;
}

void AddAll(const fold::SortKeys& keys, KeySet& set) {
  for (int32_t row = 0; row < keys.size(); ++row) set.emplace(keys[row]);
}

// Collects the events at the rows that `choose` picks from each slice.
BatchPtr ChooseEvents(const Context& context, const Sorter& events,
                      const std::function<std::vector<int32_t>(const BatchPtr&)>& choose) {
  std::vector<BatchPtr> chosen;
  for (const KeyPart& part : CutIntoParts(events.Samples(), Sizes(context), 1)) {
    for (const KeyRange& range : part) {
      const BatchPtr slice = events.Read(range);
      chosen.push_back(Take(slice, choose(slice)));
    }
  }
  return Concatenate(chosen.front()->schema(), chosen);
}

// Returns both the old and the new key of each change of key that leaves cells unsent.
KeySet ChangedKeys(const CdcFiles& files, const EventIntake& intake, const Sorter& events) {
  const BatchPtr upserts = intake.upserts_of_new_keys();
  KeySet places;
  AddAll(KeyChangeHalves(intake.Columns(upserts)).Places(), places);
  const BatchPtr deletes = ChooseEvents(files.write().context(), events, [&](const BatchPtr& slice) {
    const KeyChangeHalves halves(intake.Columns(slice));
    const fold::SortKeys own = halves.Places();
    return RowsWhere(slice, [&](int32_t row) { return halves.IsDelete(row) && places.contains(own[row]); });
  });
  KeySet keys;
  for (const BatchPtr& half : {upserts, deletes})
    AddAll(fold::SortKeys(*half, files.layout().key_columns()), keys);
  return keys;
}

// Where delivery orders a transaction's events, they share a place. An upsert then belongs to the delete that
// came just before it.
std::vector<fold::Move> PairHalves(const fold::NewEvents& events, const fold::SortKeys& keys) {
  const KeyChangeHalves halves(events);
  const fold::SortKeys places = halves.Places();
  const auto* arrivals = static_cast<const arrow::Int64Array*>(events.arrival.get());
  const auto arrival_of = [&](int32_t row) { return arrivals != nullptr ? arrivals->Value(row) : 0; };
  std::map<std::string_view, std::map<int64_t, int32_t>> deletes;  // By place, and then by arrival.
  for (const int32_t row : RowsWhere(events.kept, [&](int32_t row) { return halves.IsDelete(row); }))
    deletes[places[row]][arrival_of(row)] = row;

  const auto partner_of = [&](int32_t upsert) {
    const std::map<int64_t, int32_t>& candidates = deletes[places[upsert]];
    if (const auto before = candidates.find(arrival_of(upsert) - 1); before != candidates.end())
      return before->second;
    const auto has_other_key = [&](const auto& entry) {
      return keys[entry.second] != keys[candidates.begin()->second];
    };
    return candidates.empty() || std::ranges::any_of(candidates, has_other_key) ? fold::Move::kNoDelete
                                                                                : candidates.begin()->second;
  };
  std::vector<fold::Move> moves;
  for (const int32_t row : RowsWhere(events.kept, [&](int32_t row) { return halves.IsUpsert(row); }))
    moves.push_back({partner_of(row), row});
  return moves;
}

}  // namespace

BatchPtr UpsertsOfNewKeys(const fold::NewEvents& columns, const BatchPtr& prepared) {
  if (!columns.sent_names || columns.sent_names->null_count() == prepared->num_rows()) return nullptr;
  const KeyChangeHalves halves(columns);
  const std::vector<int32_t> rows = RowsWhere(prepared, [&](int32_t row) { return halves.IsUpsert(row); });
  return rows.empty() ? nullptr : Take(prepared, rows);
}

BatchPtr CompleteKeyChanges(const CdcFiles& files, const fold::Rules& rules, const EventIntake& intake,
                            const Sorter& events) {
  const KeySet keys = ChangedKeys(files, intake, events);
  const BatchPtr involved = ChooseEvents(files.write().context(), events, [&](const BatchPtr& slice) {
    const fold::SortKeys own(*slice, files.layout().key_columns());
    return RowsWhere(slice, [&](int32_t row) { return keys.contains(own[row]); });
  });
  const fold::NewEvents columns = intake.Columns(involved);
  const SliceInput stored = ReadKeys(files, {keys.begin(), keys.end()});
  const fold::MovedRows moved =
      fold::CompleteMoves(files.layout(), rules, stored.stored, columns,
                          PairHalves(columns, fold::SortKeys(*involved, files.layout().key_columns())));

  const BatchPtr upserts = Take(involved, moved.upserts);
  arrow::ArrayVector completed = upserts->columns();
  std::ranges::copy(moved.kept, completed.begin());
  ArrayPtr& sent = completed[upserts->schema()->GetFieldIndex(std::string(kSentColumn))];
  sent = Unwrap(arrow::MakeArrayOfNull(sent->type(), sent->length()));
  if (const int filtered = upserts->schema()->GetFieldIndex(std::string(kFilteredColumn)); filtered >= 0)
    completed[filtered] = Unwrap(arrow::MakeArrayFromScalar(arrow::Int8Scalar(0), upserts->num_rows()));
  return arrow::RecordBatch::Make(upserts->schema(), upserts->num_rows(), completed);
}

}  // namespace lakefold
