#include "lakefold/connect/postgres/slot_use.h"

#include <fmt/core.h>

#include "lakefold/base/digest.h"
#include "lakefold/connect/postgres/server_role.h"
#include "lakefold/sql/values/regex.h"

namespace lakefold::postgres {
namespace {

constexpr Lsn kLogWorthAWarning = 256 << 20;

std::string DatabaseOf(const std::string& table_id) { return table_id.substr(0, table_id.rfind('/')); }

bool IsNamedAfterTable(const std::string& name) {
  return sql::Regex(R"(\Alakefold_\w+_[0-9a-f]{16}\z)").Matches(name);
}

}  // namespace

std::string SharedSlotName(const std::string& table_id, const std::string& fellowship) {
  return "lakefold_" + Digest(DatabaseOf(table_id) + fellowship);
}

// A table keeps its publication when it is renamed, so only the form of the name is checked.
bool IsNamedByLakefold(const std::string& name) {
  return IsNamedAfterTable(name) || sql::Regex(R"(\Alakefold_[0-9a-f]{16}\z)").Matches(name);
}

bool IsSlotOfStream(const Offset& offset, const std::string& stream) {
  return offset.slot.ends_with(Digest(DatabaseOf(offset.table_id) + stream));
}

void SlotUse::Join(Connection& session, bool had_it) {
  const std::unique_lock turn = slot_.TakeTurn();
  if (!had_it && slot_.Exists(session)) {
    if (const std::optional<Error> refusal = member_->Refusal(slot_.name())) throw Error(*refusal);
  }
  member_->Enlist(slot_.name(), ParseLsn(session.QueryRow(fmt::format("SELECT {}", kEndOfLog)).front()));
  released_ = slot_.Released(session).value_or(0);
}

bool SlotUse::JoinsAt(Connection& session, Lsn lsn) {
  const std::unique_lock turn = slot_.TakeTurn();
  const std::optional<Lsn> released = slot_.Released(session);
  if (!released || *released > lsn) return false;
  member_->Enlist(slot_.name(), lsn);
  return true;
}

std::optional<std::string> SlotUse::Resume(const Offset& offset, Lsn released, Lsn end) {
  released_ = released;
  if (offset.slot != slot_.name()) {
    member_->Enlist(slot_.name(), offset.lsn);
    return std::nullopt;
  }
  const std::optional<SlotMember::Need> need = NoteCommitted(offset);
  if (!need || need->place + kLogWorthAWarning > end || need->place >= offset.lsn) return std::nullopt;
  return fmt::format(
      "the replication slot {} keeps over {} MB of the server's log for {}; if that stream is gone for good, "
      "delete {}",
      slot_.name(), kLogWorthAWarning >> 20, need->member, need->note);
}

void SlotUse::MoveToSharedSlot(Connection& session, Offset& offset, std::vector<std::string>& warnings) {
  if (!IsNamedAfterTable(offset.slot)) return;
  const Slot shared(address_, SharedSlotName(offset.table_id, member_->Fellowship()));
  const std::unique_lock turn = shared.TakeTurn();
  const bool exists = shared.Exists(session);
  if (exists && member_->Refusal(shared.name())) return;
  member_->Enlist(shared.name(), offset.lsn);
  const std::optional<Lsn> released =
      exists || shared.CopyFrom(session, slot_) ? shared.Released(session) : std::nullopt;
  if (!released || *released > offset.lsn) {
    member_->Enlist(shared.name(), std::nullopt);
    if (!exists && !released)
      warnings.emplace_back(
          "the streams keep a replication slot each, as the server has none free for them to share");
    return;
  }
  offset.left_slot = std::exchange(offset.slot, shared.name());
  slot_ = shared;
  released_ = *released;
}

PublishedTables SlotUse::Fellows(Lsn lsn) const {
  PublishedTables tables;
  for (const Position& position : member_->Positions(slot_.name())) {
    const Offset other = Offset::Of(position);
    if (other.lsn <= lsn && other.lsn >= released_ && !other.is_abandoned)
      tables[other.table_oid()].insert(other.publication);
  }
  return tables;
}

std::optional<SlotMember::Need> SlotUse::NoteCommitted(const Offset& offset) {
  member_->Enlist(slot_.name(), std::nullopt);
  if (!offset.left_slot.empty() && !member_->EarliestNeed(offset.left_slot, 0))
    Slot(address_, offset.left_slot).Drop();
  return releases_ ? Release() : std::nullopt;
}

void SlotUse::LookAtSlot(Connection& session) { released_ = slot_.Released(session).value_or(0); }

std::optional<SlotMember::Need> SlotUse::Release() {
  // No stream may join at an earlier place between finding the need and moving the slot.
  const std::unique_lock turn = slot_.TakeTurn();
  std::optional<SlotMember::Need> need = member_->EarliestNeed(slot_.name(), released_);
  if (!need && IsNamedByLakefold(slot_.name())) slot_.Drop();
  if (need && need->place > released_) {
    slot_.Release(need->place);
    released_ = need->place;
  }
  return need;
}

}  // namespace lakefold::postgres
