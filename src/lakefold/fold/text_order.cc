#include "lakefold/fold/text_order.h"

#include <arrow/array.h>
#include <arrow/type.h>
#include <fmt/core.h>

#include <algorithm>

#include "lakefold/fold/errors.h"
#include "lakefold/fold/order/spelt_order.h"

namespace lakefold::fold {
namespace {

bool HoldsText(const arrow::DataType& type) {
  return type.id() == arrow::Type::STRING ||
         std::ranges::any_of(type.fields(), [](const FieldPtr& field) { return HoldsText(*field->type()); });
}

bool HoldsText(const Timeline& timeline) {
  return timeline.values() && HoldsText(*timeline.values()->type());
}

// Returns the readings that fit all dates in `values`. `01-13-2026`, say, shows that the month comes first.
DateReadings CommonReadings(const arrow::Array& values) {
  DateReadings readings = ~DateReadings();
  if (const auto* structs = dynamic_cast<const arrow::StructArray*>(&values)) {
    for (const ArrayPtr& field : structs->fields()) readings &= CommonReadings(*field);
  } else if (const auto* texts = dynamic_cast<const arrow::StringArray*>(&values)) {
    for (const std::optional<std::string_view> text : *texts) readings &= PossibleReadings(text.value_or(""));
  }
  return readings.none() ? ~readings : readings;
}

}  // namespace

TextOrderCheck::TextOrderCheck(const Rules& rules, const Universe& universe)
    : rules_(rules),
      universe_(universe),
      checks_business_time_(rules.checks_text_order && HoldsText(universe.business)),
      checks_system_time_(rules.checks_text_order && HoldsText(universe.system)) {}

void TextOrderCheck::CheckAgainstWholeTable() {
  if (!checks_business_time_) return;
  const Timeline& timeline = universe_.business;
  std::vector<std::string_view> bounds;
  if (!rules_.floor_key.empty()) bounds.emplace_back(rules_.floor_key);
  if (rules_.truncate) bounds.emplace_back(rules_.truncate->sequence_key);
  if (!universe_.history_truncates.empty())
    bounds.push_back(timeline.KeyOf(universe_.history_truncates.back()));
  for (const std::string_view bound : bounds) {
    for (int32_t position = 0; position < timeline.values()->length(); ++position)
      CheckPair(timeline, timeline.KeyOf(timeline.MomentAt(position)), bound);
  }
}

void TextOrderCheck::Check(const KeyRecords& key) {
  if (key.events.empty()) return;
  if (checks_business_time_) CheckAxis(key, universe_.business, &Place::at);
  if (checks_system_time_) CheckAxis(key, universe_.system, &Place::known_at);
}

void TextOrderCheck::CheckPair(const Timeline& timeline, std::string_view a, std::string_view b) {
  if (a == b || a.empty() || b.empty()) return;
  const auto texts = SortKeys::DecidingTexts(*timeline.values()->type(), std::min(a, b), std::max(a, b));
  if (!texts || !MaySpellLater(texts->first, texts->second)) return;
  if (!readings_.contains(&timeline)) readings_[&timeline] = CommonReadings(*timeline.values());
  if (!MaySpellLater(texts->first, texts->second, readings_[&timeline])) return;
  throw Error(
      kMisorderedText,
      fmt::format(
          "the sequence values are text, in which '{}' comes before '{}', though it may spell a later "
          "number or time",
          texts->first, texts->second));
}

// Only neighbours are checked: if two orders agree on all neighbours, they agree throughout.
void TextOrderCheck::CheckAxis(const KeyRecords& key, const Timeline& timeline, Moment Place::* axis) {
  sorted_.clear();
  for (const Event& event : key.events) sorted_.push_back(timeline.KeyOf(event.place.*axis));
  for (const StoredMark& mark : key.marks) sorted_.push_back(timeline.KeyOf(mark.place.*axis));
  std::ranges::sort(sorted_);
  for (size_t i = 1; i < sorted_.size(); ++i) CheckPair(timeline, sorted_[i - 1], sorted_[i]);
}

}  // namespace lakefold::fold
