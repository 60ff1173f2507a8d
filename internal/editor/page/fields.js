// The fields tab: a table's settings, and its columns at both ends.

import { badge, checkbox, count, empty, h, labelled, notice, select, show, textInput } from "./dom.js";
import { inspector, sampleText, verdictOf } from "./inspector.js";
import { announce, edit, scan, state, stopScan } from "./store.js";

const set = (setting) => (value) => edit(setting, { value });

function settings(table) {
  const cursors = table.fields.filter((f) => f.decision && !f.computed).map((f) => [f.name, f.name]);
  return h("div", { class: "toolbar" },
    labelled("Strategy", select("strategy", [["", table.strategy ? "default" : `default (${table.plan.strategy})`], ...state.overview.strategies.map((s) => [s, s])], table.strategy, set("strategy"))),
    labelled("Cursor", select("cursor", [["", "none"], ...cursors], table.incremental_column, set("incremental_column"))),
    labelled("Unfit rows", select("enforcement", [["strict", "stop the run"], ["coerce", "widen the column"], ["quarantine", "go to quarantine"]], table.enforcement, set("enforcement"))),
    labelled("Row filter", textInput({ id: "filter", class: "code", value: table.filter, placeholder: "none, or such as: total > 0" }, set("filter")), "wide"));
}

function tools() {
  const oninput = ({ target }) => {
    state.search = target.value;
    show("rows", rows());
  };
  const unlock = (on) => {
    state.unlocked = on;
    announce("view");
  };
  return h("div", { class: "toolbar" },
    h("input", { id: "find-field", type: "search", placeholder: "Find a field or verdict  ( / )", "aria-label": "Find a field", value: state.search, oninput }),
    h("span", { class: "muted wide" }, state.table.sample_note),
    h("label", { class: "toggle" }, checkbox({ id: "unlock", checked: state.unlocked }, unlock), "Unlock schema"),
    textInput({ id: "add", placeholder: "+ Computed column", "aria-label": "Name of a new computed column" }, addColumn),
    h("button", { id: "scan", onclick: state.scanning ? stopScan : scan }, state.scanning ? "Stop scanning" : "Scan for unfit values"));
}

async function addColumn(column) {
  if (!column) return;
  if (!state.table.fields.some((f) => f.name === column)) await edit("computed", { column, value: "''" });
  inspect(column);
}

function inspect(column) {
  const closed = state.inspected;
  state.inspected = column;
  announce("view");
  document.getElementById(column === null ? `inspect-${closed}` : "expression")?.focus();
}

function scanResult({ rows, unfit }) {
  if (!unfit.length) return notice("ok", `Scanned ${count(rows, "row")}: every value fits.`);
  return notice("warning", h("pre", {}, `Scanned ${count(rows, "row")}.`, unfit.map((u) =>
    `\n${u.column}: ${count(u.values, "value")} would ${u.declared ? "become NULL" : "not fit"}, such as ${u.value} in row ${u.row}: ${u.reason}`)));
}

function targetCell(field) {
  const { name: column, decision } = field;
  return [
    textInput({ id: `rename-${column}`, class: "name", value: decision.target, "aria-label": `Target name of ${column}` },
      (value) => edit("rename", { column, value: value === column ? "" : value })),
    state.unlocked
      ? textInput({ id: `target-type-${column}`, class: "code", value: field.target_type, placeholder: decision.target_type, "aria-label": `Target type of ${column}` },
        (value) => edit("target_type", { column, value }))
      : h("div", { class: "type", title: decision.target_type }, decision.target_type),
  ];
}

function row(field) {
  const { name: column, decision } = field;
  const opened = state.inspected === column;
  const unfit = state.scan?.unfit.find((u) => u.column === column);
  const sample = field.samples[0];
  return [
    h("tr", { class: `field ${decision ? field.severity : "excluded"}` },
      h("td", {}, checkbox({ id: `include-${column}`, checked: !!decision, "aria-label": `Include ${column}` }, (on) => edit("include", { column, on }))),
      h("td", {}, checkbox({ id: `key-${column}`, checked: field.key, disabled: !decision, "aria-label": `${column} is part of the key` }, (on) => edit("key", { column, on }))),
      h("th", { scope: "row" }, h("div", { class: "named" }, h("span", { class: "name", title: column }, column), h("span", { class: "family" }, field.family)),
        h("div", { class: "type", title: field.source_type }, field.computed ? "computed" : field.source_type)),
      h("td", {}, sample && sampleText(field, sample, "before")),
      h("td", { class: "target" }, decision ? targetCell(field) : h("span", { class: "muted" }, "left out")),
      h("td", {}, decision && sample && sampleText(field, sample, "after"), field.expression && h("div", { class: "formula", title: field.expression }, field.expression)),
      h("td", {}, decision && verdictOf(field),
        unfit && badge("error", `${count(unfit.values, "unfit value")}`),
        field.fix && h("button", { id: `fix-${column}`, class: "small", onclick: () => edit("type", { column, value: field.fix }) }, `Land as ${field.fix}`)),
      h("td", {}, h("button", { id: `inspect-${column}`, class: "small", "aria-expanded": String(opened), "aria-label": `Transform ${column}`, onclick: () => inspect(opened ? null : column) }, opened ? "Close" : "Transform"))),
    opened && h("tr", { class: "inspector" }, h("td", { colspan: 8 }, inspector(field, () => inspect(null)))),
  ];
}

function rows() {
  const wanted = state.search.toLowerCase();
  const found = state.table.fields.filter((f) => f.name.toLowerCase().includes(wanted) || f.decision && verdictOf(f)[0].textContent.startsWith(wanted));
  return found.length ? found.map(row) : h("tr", {}, h("td", { colspan: 8 }, empty("No field matches.")));
}

function problems({ fields, plan }) {
  const names = fields.filter((f) => f.severity === "error").map((f) => f.name);
  if (!names.length) return plan.error && notice("error", h("pre", {}, plan.error));
  return notice("error", h("pre", {}, `${count(names.length, "incompatible field")} must be fixed or left out before saving or running: ${names.join(", ")}`));
}

export function fieldsView() {
  const { table } = state;
  const headings = { Copy: "check", Key: "check", Source: "source", Before: "", Target: "target", After: "", Verdict: "verdict", "": "action" };
  return [
    settings(table),
    problems(table),
    table.plan.drift.length > 0 && notice("warning", h("pre", {}, table.plan.drift.map((d) => `Drift in ${d.column} (${d.action}): ${d.detail}.`).join("\n"))),
    state.scan && scanResult(state.scan),
    tools(),
    h("table", { class: "grid fields" },
      h("thead", {}, h("tr", {}, Object.entries(headings).map(([heading, kind]) => h("th", { class: kind, scope: "col" }, heading)))),
      h("tbody", { id: "rows" }, rows())),
  ];
}
