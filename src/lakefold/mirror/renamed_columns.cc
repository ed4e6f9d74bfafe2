#include "lakefold/mirror/renamed_columns.h"

#include <fmt/core.h>

#include "lakefold/base/text.h"
#include "lakefold/base/types.h"
#include "lakefold/connect/errors.h"
#include "lakefold/table/commit.h"
#include "lakefold/write/repair/alter_columns.h"

namespace lakefold {
namespace {

// Once the source has a new column under a former name, that name no longer means the renamed column.
void FreeReusedNames(Table& table, const arrow::FieldVector& given) {
  const auto is_reused = [&](const auto& former) {
    return FindField(given, former.first) && FindField(given, former.second);
  };
  if (std::ranges::none_of(table.manifest().former_columns, is_reused)) return;
  RepeatUntilWon(table, [&](Turn& turn) {
    PreparedWrite write(table, "MERGE");
    std::erase_if(write.manifest.former_columns, is_reused);
    return turn.Commit(std::move(write));
  });
}

}  // namespace

Renamings FollowRenamedColumns(Table& table, const Source& stream) {
  if (!table.schema()) return {};
  const auto has = [&](const std::string& column) {
    return FindField(table.schema()->fields(), column).has_value();
  };
  Renamings waiting = stream.renamed_columns();
  std::erase_if(waiting, [&](const auto& rename) {
    return !has(rename.first) || EqualsIgnoreCase(rename.first, rename.second);
  });
  Renamings done;
  while (!waiting.empty()) {
    const auto next = std::ranges::find_if(waiting, [&](const auto& rename) { return !has(rename.second); });
    if (next == waiting.end())
      throw Error(kDataLoss,
                  fmt::format("the source has renamed `{}` to `{}`, which is the name of another column here",
                              waiting[0].first, waiting[0].second));
    RepeatUntilWon(table, [&](Turn& turn) {
      return !has(next->first) || turn.Commit(PrepareColumnChanges(table, {*next}, Depth::kRows));
    });
    done.push_back(*next);
    waiting.erase(next);
  }
  FreeReusedNames(table, stream.schema()->fields());
  return done;
}

}  // namespace lakefold
