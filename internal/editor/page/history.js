// The history tab: a table's past runs.

import { clock, empty, grid, h, number, outcome, svg } from "./dom.js";
import { state } from "./store.js";

const [width, height, left, top, bottom] = [560, 150, 56, 8, 22];

// roundUp returns the next of 2, 4, 10, 20, 40..., whose halves are round too.
function roundUp(n) {
  const power = 10 ** Math.floor(Math.log10(n));
  return [1, 2, 4, 10].find((step) => step * power >= n) * power;
}

function chart(title, runs, measure, least) {
  const most = roundUp(Math.max(least, ...runs.map(measure)));
  const slot = (width - left) / Math.max(runs.length, 12);
  const y = (value) => height - bottom - (value / most) * (height - bottom - top);
  const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
  return h("figure", { class: "card" }, h("figcaption", {}, title),
    svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": `${title}, for each run; the table below has the figures` },
      [0, most / 2, most].map((tick) => [
        svg("line", { x1: left, x2: width, y1: y(tick), y2: y(tick) }),
        svg("text", { x: left - 8, y: y(tick) + 4, "text-anchor": "end" }, short.format(tick)),
      ]),
      runs.map((run, i) => {
        const tall = Math.max(y(0) - y(measure(run)), 2);
        return svg("rect", { class: run.status, x: left + (i + 0.15) * slot, width: 0.7 * slot, y: y(0) - tall, height: tall, rx: 2 },
          svg("title", {}, `${clock(run.started)}: ${number(measure(run))}, ${run.status}`));
      }),
      svg("text", { x: left, y: height - 4 }, `${clock(runs[0].started)} to ${clock(runs.at(-1).started)} UTC`)));
}

export function historyView() {
  const runs = state.content;
  if (!runs.length) return empty("This table has not been run yet.");
  return [
    h("div", { class: "charts" }, chart("Rows loaded", runs, (run) => run.rows_loaded, 2), chart("Seconds", runs, (run) => run.seconds, 0.01)),
    grid([["Started (UTC)"], ["Strategy"], ["Status"], ["Loaded", "number"], ["Quarantined", "number"], ["Seconds", "number"], ["Watermark or error"]],
      runs.toReversed().map((run) => [
        clock(run.started), run.strategy, outcome(run.status), number(run.rows_loaded), number(run.rows_quarantined), run.seconds.toFixed(2),
        run.error.split("\n")[0] || run.watermark,
      ])),
  ];
}
