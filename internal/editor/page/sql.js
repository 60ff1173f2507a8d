// The SQL tab: what the sink would run.

import { h, notice } from "./dom.js";
import { state } from "./store.js";

export function sqlView() {
  const { error, notes, atomicity, statements } = state.table.plan;
  if (error) return notice("error", h("pre", {}, error));
  return [
    h("ul", { class: "notes" }, [`Publish: ${atomicity}.`, ...notes].map((note) => h("li", {}, note))),
    h("pre", { id: "statements", class: "card", tabindex: 0 }, statements.map((statement) => `${statement};`).join("\n\n")),
  ];
}
