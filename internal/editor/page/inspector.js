// One field, opened: its transform with the result as it is typed, and its contract.

import { badge, checkbox, grid, h, labelled, show, textInput } from "./dom.js";
import { call, edit, state } from "./store.js";

export function sampleText(field, sample, end) {
  const text = sample[end];
  if (!text && field.masked) return h("span", { class: "muted" }, "masked");
  return h("div", { class: `value ${text === "NULL" ? "muted" : ""} ${end === "after" && sample.unfit ? "unfit" : ""}`, title: text }, text);
}

export function verdictOf({ severity, decision }) {
  return [badge(severity, severity === "error" ? "incompatible" : decision.verdict), h("span", { class: "reason" }, decision.reason)];
}

const preview = (field) => [
  field.decision && h("p", {}, verdictOf(field), " ", field.severity !== "error" && h("code", {}, field.decision.target_type)),
  grid([["Before"], ["After"]], field.samples.map((sample) => [sampleText(field, sample, "before"), sampleText(field, sample, "after")])),
];

let timer;

function tryLater(column, input) {
  clearTimeout(timer);
  timer = setTimeout(async () => {
    const typed = input.value;
    const result = await call("try", { table: state.target, column, value: typed.trim() })
      .then(preview, (error) => h("p", { class: "unfit" }, error.message));
    if (input.isConnected && input.value === typed) show("preview", result);
  }, 80);
}

export function inspector(field, close) {
  const column = field.name;
  const attach = (value) => edit(field.computed ? "computed" : "transforms", { column, value });
  const name = /^[A-Za-z_]\w*$/.test(column) ? column : `"${column.replaceAll('"', '""')}"`;
  const input = textInput({
    id: "expression", class: "code", value: field.expression, placeholder: `text(${name})`,
    oninput: () => tryLater(column, input),
  }, attach);
  return h("div", { class: "panel", onkeydown: ({ key }) => key === "Escape" && close() },
    h("div", {},
      labelled(`${field.computed ? "Expression" : "Transform"} (Enter attaches it, Escape closes)`, input),
      h("div", { class: "toolbar" },
        labelled("Logical type", textInput({ id: "contract", class: "code", value: field.type, placeholder: "inferred" }, (value) => edit("type", { column, value }))),
        h("label", { class: "toggle" }, checkbox({ id: "on-unfit", checked: field.nulls_unfit }, (on) => edit("on_unfit", { column, value: on ? "null" : "" })), "Unfit values become NULL"),
        field.expression && h("button", { id: "detach", onclick: () => attach("") }, field.computed ? "Remove column" : "Remove transform")),
      h("details", {}, h("summary", {}, "Functions"), h("div", { class: "functions" }, state.overview.functions.map((usage) => h("code", {}, usage))))),
    h("div", { id: "preview", "aria-live": "polite" }, preview(field)));
}
