// The page's state, and everything that changes it by asking the server.

export const state = {
  status: null,
  overview: null,
  // target names the open table, and content is what its tab has loaded.
  target: "",
  tab: "fields",
  table: null,
  content: null,
  scan: null,
  scanning: null,
  error: "",
  gone: false,
  // The fields tab's own.
  inspected: null,
  unlocked: false,
  search: "",
};

// changes tells of "status", "tables" and "view".
export const changes = new EventTarget();

// A control that is replaced between press and release gets no click, so changes wait for the release.
let deferred = null;

export const announce = (...parts) => parts.forEach((part) => (deferred ? deferred.add(part) : changes.dispatchEvent(new Event(part))));

function release() {
  const parts = deferred ?? [];
  deferred = null;
  announce(...parts);
}

addEventListener("pointerdown", () => {
  deferred ??= new Set();
  clearTimeout(release.timer);
  release.timer = setTimeout(release, 1500); // a menu that opens swallows the release
});
addEventListener("pointerup", () => setTimeout(release));

export async function call(name, request = {}, signal) {
  const response = await fetch(`api/${name}`, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(request), signal });
  if (!response.ok) throw new Error((await response.text()).trim());
  return response.json();
}

let queue = Promise.resolve();
let waiting = 0;

// inTurn runs tasks one after another, so that a save follows the edits before it.
function inTurn(task) {
  waiting++;
  document.body.ariaBusy = true;
  queue = queue.then(task).catch((error) => {
    state.error = error.message;
    announce("status", "view");
  }).finally(() => (document.body.ariaBusy = --waiting > 0));
  return queue;
}

async function loadView() {
  const request = { table: state.target };
  try {
    if (state.tab === "history" || state.tab === "quarantine") state.content = await call(state.tab, request);
    if (state.tab === "fields" || state.tab === "sql" || !state.table) state.table = await call("table", request);
  } finally {
    state.overview.tables = state.overview.tables.map((t) => (t.target === state.table?.summary.target ? state.table.summary : t));
    announce("status", "tables", "view");
  }
}

let checks = 0;

async function loadTables() {
  const checked = new Map(state.overview?.tables.map((t) => [t.target, t]));
  state.overview = await call("tables");
  state.overview.tables = state.overview.tables.map((t) => checked.get(t.target) ?? t);
  if (!state.overview.tables.some((t) => t.target === state.target)) state.target = state.overview.tables[0].target;
  // Planning every table can take a while, so the page does not wait for it.
  const check = ++checks;
  call("check").then(({ tables }) => {
    if (check !== checks) return;
    state.overview.tables = tables.map((t) => (t.target === state.table?.summary.target ? state.table.summary : t));
    announce("status", "tables");
  }, () => {}); // opening a table reports the same error
}

// accept takes a status, and loads what it shows to have changed. An edit changes only the open table.
async function accept(status, edited = false) {
  const before = state.status;
  state.status = status;
  if (JSON.stringify(before) !== JSON.stringify(status)) announce("status");
  const ran = before && !status.run.running && (before.run.running || before.run.number !== status.run.number);
  if (!edited && !ran && before?.draft.revision === status.draft.revision) return;
  if (state.scan || state.scanning) stopScan();
  if (!edited) await loadTables();
  await loadView();
}

export const command = (name, request) => inTurn(async () => {
  state.error = "";
  await accept(await call(name, request), name === "edit");
});

export const edit = (setting, change) => command("edit", { table: state.target, setting, ...change });

export const open = (place) => inTurn(() => {
  if (place.target && place.target !== state.target) {
    Object.assign(state, { table: null, inspected: null, search: "" });
    stopScan();
  }
  Object.assign(state, place, { content: null, error: "" });
  announce("status", "tables", "view");
  return loadView();
});

// scan may read for hours, so it does not take a turn. Any change to what it checks ends it.
export async function scan() {
  const scanning = (state.scanning = new AbortController());
  announce("view");
  try {
    const { plan } = await call("table", { table: state.target, scan: true }, scanning.signal);
    state.scan = plan.scan;
    state.error = plan.scan ? "" : plan.error;
  } catch (error) {
    if (scanning.signal.aborted) return;
    state.error = error.message;
  }
  state.scanning = null;
  announce("status", "view");
}

export function stopScan() {
  state.scanning?.abort();
  state.scanning = state.scan = null;
  announce("view");
}

export async function poll() {
  const status = await call("status").catch(() => null);
  if (state.gone !== !status) {
    state.gone = !status;
    announce("status");
  }
  // The answer may be older than a command's, so it only prompts another look.
  if (status && !waiting && JSON.stringify(status) !== JSON.stringify(state.status)) await inTurn(async () => accept(await call("status")));
  setTimeout(poll, state.status?.run.running ? 250 : 1000);
}
