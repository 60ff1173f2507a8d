// Elements are built from nodes and text alone, so no name or value is ever read as markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...present(children));
  return element;
}

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

export const h = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// show replaces an element's children, and keeps the focus and anything half typed.
export function show(id, ...children) {
  const parent = document.getElementById(id);
  const focused = parent.contains(document.activeElement) ? document.activeElement : null;
  show.replacing = true;
  parent.replaceChildren(...present(children));
  show.replacing = false;
  const successor = focused?.id && document.getElementById(focused.id);
  if (!successor) return;
  successor.focus({ preventScroll: true });
  if (focused.selectionStart == null) return;
  if (focused.value !== focused.defaultValue) successor.value = focused.value;
  successor.setSelectionRange(focused.selectionStart, focused.selectionEnd);
}

// textInput commits on Enter and on leaving, and goes back on Escape.
export function textInput(attributes, commit) {
  const leave = ({ target }) => {
    if (show.replacing || target.value === target.defaultValue) return;
    target.defaultValue = target.value;
    commit(target.value.trim());
  };
  const onkeydown = (event) => {
    if (event.key === "Enter") leave(event);
    if (event.key === "Escape") event.target.value = event.target.defaultValue;
  };
  return h("input", { type: "text", spellcheck: "false", autocomplete: "off", onblur: leave, onkeydown, ...attributes });
}

// select takes choices as [value, label].
export const select = (id, choices, chosen, commit) =>
  h("select", { id, onchange: ({ target }) => commit(target.value) },
    choices.map(([value, label]) => h("option", { value, selected: value === chosen }, label)));

export const checkbox = (attributes, commit) => h("input", { type: "checkbox", onchange: ({ target }) => commit(target.checked), ...attributes });

export const labelled = (label, control, kind = "") => h("label", { class: `control ${kind}` }, h("span", {}, label), control);

export const badge = (kind, text) => h("span", { class: `badge ${kind}` }, text);

export const notice = (kind, ...children) => h("div", { class: `notice ${kind}` }, children);

export const empty = (text) => h("p", { class: "empty" }, text);

// grid takes columns as [heading, class].
export const grid = (columns, rows) =>
  h("table", { class: "grid" },
    h("thead", {}, h("tr", {}, columns.map(([heading, kind]) => h("th", { class: kind, scope: "col" }, heading)))),
    h("tbody", {}, rows.map((cells) => h("tr", {}, cells.map((cell, i) => h("td", { class: columns[i][1] }, cell))))));

export const number = (n) => n.toLocaleString("en");

export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

export const clock = (time) => time.slice(0, 19).replace("T", " ");

export const outcome = (status) => badge({ succeeded: "ok", failed: "error" }[status] ?? "warning", status);
