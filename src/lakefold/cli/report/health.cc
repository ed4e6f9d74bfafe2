#include "lakefold/cli/output/status_text.h"
#include "lakefold/cli/report/parts.h"

namespace lakefold::cli {

Html StatusTable(const PipelineStatus& status) {
  Html heads;
  for (const std::string_view head : kStatusHeads) heads += Html("<th>{}", head);
  Html rows;
  for (const TableStatus& table : status.tables) {
    const auto texts = StatusCells(table, status.time_us);
    const char* const tone = table.health >= TableHealth::kBehind    ? "failed"
                             : table.health == TableHealth::kCurrent ? "completed"
                                                                     : "waiting";
    rows += Html(R"(<tr><td><span class="pill {}">{}</span>)", tone, HealthName(table.health));
    for (const std::string& text : std::span(texts).subspan(1)) rows += Html("<td>{}", text);
    rows += Html("<td>{}", FaultText(table, status.time_us));
  }
  Html slots;
  for (const auto& [slot, bytes] : status.held_log_bytes)
    slots += Html("<p>The slot <code>{}</code> holds {} of its server's log.</p>", slot, SizeText(bytes));
  return Html(R"(<div class="scroll"><table class="status"><tr>{}<th>last error{}</table></div>{})", heads,
              rows, slots);
}

}  // namespace lakefold::cli
