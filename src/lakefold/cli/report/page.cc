#include "lakefold/cli/report/page.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>

#include <span>

#include "lakefold/base/text.h"
#include "lakefold/catalog/errors.h"
#include "lakefold/cli/report/parts.h"
#include "lakefold/statements/inspect.h"

namespace lakefold::cli {
namespace {

Html PageHeader(const Overview& overview, int64_t now_us) {
  int64_t tables = 0;
  int64_t rows = 0;
  int64_t failing = 0;
  for (const GraphNode& node : overview.nodes) {
    tables += node.kind && node.kind != UpdateKind::kView ? 1 : 0;
    rows += node.rows.value_or(0);
    failing += LastStatus(node) == "failed" ? 1 : 0;
  }
  const auto figure = [](int64_t count, const char* label, const char* tone = "") {
    return Html(R"(<div><b class="{}">{}</b><small>{}</small></div>)", tone, WithCommas(count), label);
  };
  return Html(
      "<header><div><h1>{}</h1><small>A lakefold pipeline, as of {} UTC</small></div>{}{}{}{}</header>",
      overview.name, ToTheSecond(now_us), figure(tables, "Tables"), figure(rows, "Rows"),
      figure(static_cast<int64_t>(overview.runs), "Runs"),
      figure(failing, "Failing", failing > 0 ? "failed" : ""));
}

}  // namespace

std::string ReportPage(const Workspace& workspace, const Pipeline& pipeline,
                       const std::vector<std::vector<std::string>>& histories) {
  const Namespace& names = pipeline.defaults();
  Html timelines;
  for (const std::vector<std::string>& words : histories) {
    const TableName table = names.Parse(words.front());
    timelines += KeyTimeline(names.Abbreviate(table),
                             HistoryOfKey(workspace, names, table, std::span(words).subspan(1)));
  }
  const Overview overview = ReadOverview(workspace, pipeline);
  return Html(R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width">
<title>{} · lakefold</title>
<style>{}</style>
{}
<section>{}</section>
<section>{}</section>
<section>{}</section>
{}
</html>
)",
              overview.name, StyleSheet(), PageHeader(overview, workspace.context.now_us()),
              GraphPicture(overview), StatusTable(ReadStatus(workspace, pipeline)), FlowsTable(overview),
              timelines)
      .text();
}

void CheckReportMayReplace(Storage& storage, const std::string& path) {
  constexpr int64_t kHeadBytes = 4096;
  const std::optional<FileInfo> file = storage.Stat(path);
  if (!file || file->is_folder || file->size_bytes == 0) return;
  const BufferPtr head = Unwrap(storage.Open(path)->Read(kHeadBytes));
  if (std::string_view(*head).find(" · lakefold</title>") != std::string_view::npos) return;
  throw Error(kNotOwned, fmt::format("{} exists, and is not a report of lakefold's", path))
      .Help("remove it, or choose another file with --output");
}

}  // namespace lakefold::cli
