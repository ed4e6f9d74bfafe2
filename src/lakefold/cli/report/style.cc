#include "lakefold/cli/report/parts.h"

namespace lakefold::cli {

Html StyleSheet() {
  return Html(R"css(
:root { color-scheme: light dark; --page: #f4f6f9; --card: #fff; --ink: #1b2430; --soft: #64707f; --line: #dfe4eb;
  --blue: #3274d9; --violet: #8b6fd8; --green: #1d9160; --amber: #c47f0a; --red: #d43d42; --teal: #1597a5; --pink: #cc5a9b }
@media (prefers-color-scheme: dark) {
  :root { --page: #11151b; --card: #1a2029; --ink: #e4e9f0; --soft: #93a0b1; --line: #303a48;
    --blue: #5f9bf2; --green: #45bd88; --amber: #e5a93c; --red: #f0686c }
}
* { box-sizing: border-box }
body { max-width: 1160px; margin: 0 auto; padding: 28px 20px; background: var(--page); color: var(--ink);
  font: 14px/1.45 system-ui, sans-serif; font-variant-numeric: tabular-nums }
code, .name, .key td, .key th { font-family: ui-monospace, "DejaVu Sans Mono", monospace; font-size: 13px }
small, .axes, .heads, th { color: var(--soft); font-size: 12px; font-weight: 400 }
h1 { margin: 0; font-size: 26px; line-height: 1.2; overflow-wrap: anywhere }
h2 { margin: 0 0 14px; font-size: 16px; overflow-wrap: anywhere }
header { display: flex; flex-wrap: wrap; gap: 12px 40px; align-items: end; padding: 0 4px }
header > :first-child { margin-right: auto }
header b { display: block; font-size: 22px; line-height: 1.3 }
section { margin-top: 16px; padding: 18px 22px; background: var(--card); border: 1px solid var(--line); border-radius: 12px }
summary { cursor: pointer }
.scroll { overflow-x: auto }
.completed { --tone: var(--green) } .failed { --tone: var(--red) } .skipped, .stopped { --tone: var(--amber) }
.waiting, .outside { --tone: var(--soft) }
header .failed { color: var(--tone) }

.graph { display: block; margin: auto }
.edge { fill: none; stroke: var(--soft); stroke-width: 1.3; opacity: .65 }
marker { fill: var(--soft) }
.node rect { fill: color-mix(in srgb, var(--tone) 8%, var(--card)); stroke: var(--tone); stroke-width: 1.2 }
.outside rect { fill: var(--card); stroke-dasharray: 4 3 }
.name { fill: var(--ink); font-weight: 600 }
.note { fill: var(--soft); font-size: 11px }

.flows { min-width: 960px }
.heads, .flow > summary { display: grid; grid-template-columns: 190px 90px 200px 190px 1fr; gap: 0 14px; align-items: center; padding: 7px 0 }
.flow { border-top: 1px solid var(--line) }
.flow summary div { min-width: 0; overflow-wrap: anywhere }
.flow summary > div > small { display: block }
.pill { padding: 2px 9px; border-radius: 99px; font-size: 12px; color: var(--tone); background: color-mix(in srgb, var(--tone) 13%, transparent) }
.chart, .expectation { display: flex; gap: 10px; align-items: center }
.chart b { font-weight: 500 }
.rows { --bar: var(--blue) } .time { --bar: var(--violet) } .expectation { --bar: var(--amber) }
.bars { display: flex; flex: none; gap: 1px; align-items: end; width: 110px; height: 26px }
.expectation .bars { width: 70px; height: 15px }
.bars i { flex: 1; min-height: 2px; border-radius: 2px 2px 0 0; background: var(--bar) }
.bars .idle { background: var(--line) }
.bars .failed { min-height: 6px; background: var(--red) }
.error { grid-column: 2 / -1; margin: 4px 0 0; color: var(--red); overflow-wrap: anywhere }

table { width: 100%; margin: 10px 0; border-collapse: collapse }
th, td { padding: 5px 16px 5px 0; text-align: left; border-bottom: 1px solid var(--line) }
.key td, .key th { white-space: pre; font-size: 12px }
.key summary { color: var(--soft); font-size: 12px }
.status th::first-letter { text-transform: uppercase }
.runs :is(td, th):nth-child(n + 3) { text-align: right }
mark { margin: -2px -4px; padding: 2px 4px; border-radius: 4px; color: inherit; background: color-mix(in srgb, var(--amber) 25%, transparent) }

.axes { display: flex; justify-content: space-between; margin: 0 0 6px }
.timeline { display: grid }
.x, .y { display: flex; align-items: end; min-width: 0; color: var(--soft); font-size: 11px; overflow-wrap: anywhere }
.x { align-items: start; padding: 4px 6px 0 }
.rule { border-left: 1px solid var(--line) }
.y { padding-right: calc(100% - 125px); border-bottom: 1px solid var(--line) }
.version { display: grid; align-content: center; z-index: 1; min-width: 0; margin: 2px 1px 2px 2px; padding: 5px 12px; border-radius: 6px;
  border: 1px solid var(--tone); background: color-mix(in srgb, var(--tone) 16%, var(--card)) }
.version div { overflow: hidden; white-space: pre; text-overflow: ellipsis; font-weight: 600 }
.open { border-right: 0; border-radius: 6px 0 0 6px; mask-image: linear-gradient(to left, transparent, #000 40px) }
.c0 { --tone: var(--blue) } .c1 { --tone: var(--amber) } .c2 { --tone: var(--green) }
.c3 { --tone: var(--violet) } .c4 { --tone: var(--teal) } .c5 { --tone: var(--pink) }
)css");
}

}  // namespace lakefold::cli
