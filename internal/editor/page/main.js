// The frame of the page: header, alerts, the list of tables and the tabs.

import { badge, count, empty, h, notice, show } from "./dom.js";
import { fieldsView } from "./fields.js";
import { historyView } from "./history.js";
import { quarantineView } from "./quarantine.js";
import { runView } from "./run.js";
import { sqlView } from "./sql.js";
import { announce, changes, command, open, poll, state } from "./store.js";

const tabs = {
  fields: { label: "Fields", needs: "table", view: fieldsView },
  sql: { label: "SQL", needs: "table", view: sqlView },
  run: { label: "Run", needs: "status", view: runView },
  history: { label: "History", needs: "content", view: historyView },
  quarantine: { label: "Quarantine", needs: "content", view: quarantineView },
};

const incompatible = () => state.table?.fields.some((f) => f.severity === "error");

function save() {
  document.activeElement.blur(); // which commits what is being typed
  command("save");
}

function startRun() {
  open({ tab: "run" });
  command("run");
}

function renderHeader() {
  const { draft, run } = state.status;
  const broken = state.overview?.tables.filter((t) => t.errors).length ?? 0;
  document.title = `${draft.edits ? "• " : ""}${draft.file} · intact`;
  show("header",
    h("img", { src: "icon.svg", alt: "intact", width: 24, height: 24 }),
    h("h1", {}, draft.file),
    h("span", { class: "route" }, state.overview && `${state.overview.source}  →  ${state.overview.sink}`),
    broken > 0 && badge("error", `${count(broken, "table")} cannot run`),
    h("span", { id: "saved", class: "muted", role: "status" }, draft.edits ? count(draft.edits, "unsaved edit") : "Saved"),
    h("button", { id: "undo", disabled: !draft.edits, onclick: () => command("undo") }, "Undo"),
    h("button", { id: "save", class: draft.edits ? "primary" : "", disabled: !draft.edits || incompatible(), title: "Ctrl+S", onclick: save }, "Save"),
    h("button", { id: "run", class: draft.edits ? "" : "primary", disabled: draft.edits > 0 || broken > 0 || run.running, onclick: startRun }, "Run all"));
}

function renderAlerts() {
  const draft = state.status?.draft;
  show("alerts",
    state.gone && notice("error", "The editor has ended. Start it again with intact edit."),
    state.error && notice("error", h("pre", {}, state.error)),
    draft?.conflict && notice("warning", h("pre", {}, `${draft.file}: ${draft.conflict}`),
      draft.edits > 0 && [
        h("button", { id: "reapply", onclick: () => command("reapply") }, "Apply my edits to the new file"),
        h("button", { id: "discard", onclick: () => command("discard") }, "Drop my edits"),
      ]));
}

function renderTables() {
  const wanted = document.getElementById("find-table").value.toLowerCase();
  const all = state.overview?.tables ?? [];
  const found = all.filter((t) => t.name.toLowerCase().includes(wanted));
  const tabStop = found.find((t) => t.target === state.target) ?? found[0];
  show("tables", found.map((t) =>
    h("li", {}, h("button", { id: `table-${t.target}`, "aria-current": t.target === state.target && "true", tabindex: t === tabStop ? 0 : -1, title: t.name, onclick: () => open({ target: t.target }) },
      h("span", {}, t.name),
      t.errors > 0 ? badge("error", count(t.errors, "error")) : t.warnings > 0 && badge("warning", `${t.warnings} guarded`)))));
}

function renderView() {
  const summary = state.overview?.tables.find((t) => t.target === state.target);
  const plan = state.table?.plan;
  const facts = plan && [`→ ${plan.target}`, plan.target_exists ? "existing table" : "new table", plan.estimated_rows >= 0 && `about ${count(plan.estimated_rows, "row")}`];
  show("title",
    h("h2", {}, summary?.name, h("span", { class: "muted" }, facts?.filter(Boolean).join("  ·  "))),
    h("div", { role: "tablist" }, Object.entries(tabs).map(([tab, { label }]) =>
      h("button", { id: `tab-${tab}`, role: "tab", "aria-selected": String(tab === state.tab), onclick: () => open({ tab }) }, label))));
  const { needs, view } = tabs[state.tab];
  show("view", state[needs] ? view() : !state.error && empty("Loading…"));
}

// moveFocus follows an arrow key to the same control in the next table or field.
function moveFocus(event, step) {
  const row = event.target.closest("#tables li, tr.field");
  if (!row) return;
  const controls = (of) => [...of.querySelectorAll("input, button")];
  const rows = [...row.parentElement.querySelectorAll(":scope > :is(li, tr.field)")];
  const next = rows[rows.indexOf(row) + step];
  if (next) controls(next)[controls(row).indexOf(event.target)]?.focus();
  event.preventDefault();
}

document.addEventListener("keydown", (event) => {
  if ((event.ctrlKey || event.metaKey) && event.key === "s") {
    event.preventDefault();
    save();
  } else if (event.key === "/" && event.target.selectionStart == null) {
    event.preventDefault();
    (document.getElementById("find-field") ?? document.getElementById("find-table")).focus();
  } else if (event.key === "ArrowDown" || event.key === "ArrowUp") {
    moveFocus(event, event.key === "ArrowDown" ? 1 : -1);
  }
});
document.getElementById("find-table").addEventListener("input", () => announce("tables"));
changes.addEventListener("status", () => {
  renderAlerts();
  if (state.status) renderHeader();
  if (state.tab === "run") renderView();
});
changes.addEventListener("tables", renderTables);
changes.addEventListener("view", renderView);
renderView();
poll();
