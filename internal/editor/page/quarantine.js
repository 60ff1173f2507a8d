// The quarantine tab: rows that were set aside.

import { clock, count, empty, grid, h, number } from "./dom.js";
import { state } from "./store.js";

const whole = (row) => h("details", {}, h("summary", {}, row.row),
  h("pre", {}, row.text ?? Object.entries(row.values).toSorted().map(([column, value]) => `${column}: ${value ?? "NULL"}`).join("\n")));

export function quarantineView() {
  const { total, rows, withheld } = state.content;
  if (!total) return empty("No row of this table is in quarantine.");
  return [
    h("p", {}, h("strong", {}, `${count(total, "row")} in quarantine`), rows.length < total && `; ${number(rows.length)} shown`, ". ",
      withheld > 0 && `${count(withheld, "row")} from before the transforms changed may hold masked values. `,
      h("span", { class: "muted" }, "Load those that fit now with ", h("code", {}, "intact quarantine replay"), ".")),
    grid([["Row"], ["Since (UTC)"], ["Column"], ["Value"], ["Reason"]],
      rows.map((row) => [whole(row), clock(row.at), row.column, h("div", { class: "value" }, row.values[row.column]), row.reason])),
  ];
}
