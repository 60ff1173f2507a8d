// The run tab: starting a run, and watching it.

import { badge, count, empty, grid, h, notice, number, outcome } from "./dom.js";
import { command, state } from "./store.js";

const columns = [["Table"], ["Status"], ["Read", "number"], ["Loaded", "number"], ["Quarantined", "number"], ["Altered", "number"], ["Seconds", "number"]];

const activeRow = ({ table, phase, rows, estimate }) => [
  table,
  [badge("warning", phase), h("progress", { max: Math.max(estimate, rows, 1), value: estimate > 0 && rows, "aria-label": `Progress of ${table}` })],
  number(rows), "", "", "", "",
];

const finishedRow = (t) => [t.table, outcome(t.status), ...[t.rows_exported, t.rows_loaded, t.rows_quarantined, t.values_altered].map(number), t.seconds.toFixed(2)];

function summary({ running, planned, finished }) {
  const succeeded = finished.filter((t) => t.status === "succeeded").length;
  const loaded = count(finished.reduce((sum, t) => sum + t.rows_loaded, 0), "row");
  if (running) return planned ? `Running: ${finished.length} of ${count(planned, "table")} done.` : "Planning…";
  return planned > 0 && `${succeeded} of ${count(planned, "table")} succeeded; ${loaded} loaded.`;
}

export function runView() {
  const { draft, run } = state.status;
  const blocked = run.running || draft.edits > 0;
  return [
    h("div", { class: "toolbar" },
      h("strong", { id: "run-summary", class: "wide", role: "status" }, summary(run)),
      draft.edits > 0 && h("span", { class: "muted" }, "Save first: a run follows the file."),
      h("button", { id: "run-table", disabled: blocked, onclick: () => command("run", { table: state.target }) }, "Run this table"),
      h("button", { id: "stop", disabled: !run.running, onclick: () => command("stop") }, "Stop")),
    [run.error, ...run.finished.map((t) => t.error)].filter(Boolean).map((error) => notice("error", h("pre", {}, error))),
    run.planned > 0 && grid(columns, [...run.active.map(activeRow), ...run.finished.map(finishedRow)]),
    !run.number && empty("No run has been started from this page."),
    h("ul", { class: "notes" }, run.notes.map((note) => h("li", {}, note))),
  ];
}
