// The loss curve and the held-out scores, drawn from a job's `metric` events.

import { fill, h, svg } from "../common/dom.js";
import { dotted, number } from "../common/words.js";
import { measure, titled } from "./results.js";

const HEIGHT = 220;
const MARGIN = { top: 10, right: 14, bottom: 26, left: 44 };
const MAX_POINTS = 400;
const MAX_ROWS = 12;

export class Curve {
  #points = new Map(); // a resumed job, or a new connection, reports some steps again
  #plot = h("div.plot");
  #latest = h("span.hint");
  #scores = h("div");
  #frame = 0;
  element = h("section", { hidden: true }, h("h3", "Loss ", this.#latest), this.#plot, this.#scores);

  constructor() {
    new ResizeObserver(() => this.#drawSoon()).observe(this.#plot);
  }

  add({ stage, step, total_steps, loss, held_out }) {
    const key = `${step} ${stage}`;
    const known = this.#points.get(key);
    [loss, held_out] = [loss ?? known?.loss ?? null, held_out ?? known?.held_out];
    this.#points.set(key, { stage, step, total_steps, loss, held_out });
    this.element.hidden = false;
    this.#drawSoon();
  }

  #drawSoon() {
    cancelAnimationFrame(this.#frame);
    this.#frame = requestAnimationFrame(() => this.#draw());
  }

  #draw() {
    const points = [...this.#points.values()];
    const losses = points.filter(({ loss }) => loss !== null);
    if (losses.length && this.#plot.clientWidth) {
      const { loss, step, total_steps, stage } = losses.at(-1);
      const where = `${number(loss)} at step ${number(step)} of ${number(total_steps)}`;
      fill(this.#latest, dotted(where, stage));
      fill(this.#plot, chart(losses, this.#plot.clientWidth, `Loss curve, now ${where}`));
    }
    const checks = points.filter(({ held_out }) => held_out);
    fill(this.#scores, checks.length > 0 && heldOut(checks));
  }
}

/** Round values from 0 to `high` or just past it. */
function ticks(high, wanted) {
  const power = 10 ** Math.floor(Math.log10(high / wanted));
  const gap = [1, 2, 5, 10].map((n) => n * power).find((n) => high / n <= wanted);
  return Array.from({ length: Math.ceil(high / gap) + 1 }, (_, n) => n * gap);
}

function chart(losses, width, label) {
  const highest = (name) => losses.reduce((high, point) => Math.max(high, point[name]), 0) || 1;
  const [steps, levels] = [highest("total_steps"), ticks(highest("loss"), 5)];
  const x = (step) => MARGIN.left + (step / steps) * (width - MARGIN.left - MARGIN.right);
  const y = (loss) => MARGIN.top + (1 - loss / levels.at(-1)) * (HEIGHT - MARGIN.top - MARGIN.bottom);
  const level = (loss) => [
    svg("line", { x1: x(0), x2: x(steps), y1: y(loss), y2: y(loss) }),
    svg("text.level", { x: x(0) - 8, y: y(loss) + 4 }, number(loss)),
  ];
  const marks = ticks(steps, width / 80).filter((step) => Number.isInteger(step) && step <= steps);
  const stages = [...new Set(losses.map(({ stage }) => stage))];
  const line = (stage, n) => {
    const own = thinned(losses.filter((point) => point.stage === stage));
    const points = own.map(({ step, loss }) => `${x(step)},${y(loss)}`).join(" ");
    const end = svg("circle", { cx: x(own.at(-1).step), cy: y(own.at(-1).loss), r: 3.5 });
    return svg("g", { "data-depth": n % 3 }, svg("title", stage), svg("polyline", { points }), end);
  };
  return svg(
    "svg",
    { width, height: HEIGHT, role: "img", "aria-label": label },
    levels.map(level),
    marks.map((step) => svg("text", { x: x(step), y: HEIGHT - 6 }, number(step))),
    stages.map(line),
  );
}

/** A long run is drawn by the means of its stretches. */
function thinned(points) {
  const stretch = Math.ceil(points.length / MAX_POINTS);
  return Array.from({ length: Math.ceil(points.length / stretch) }, (_, n) => {
    const part = points.slice(n * stretch, (n + 1) * stretch);
    const loss = part.reduce((sum, point) => sum + point.loss, 0) / part.length;
    return { step: part.at(-1).step, loss };
  });
}

/** The first check, to compare with, and the latest ones. */
function heldOut(checks) {
  const shown = checks.filter((_, n) => n === 0 || n > checks.length - MAX_ROWS);
  const names = [...new Set(shown.flatMap(({ held_out }) => Object.keys(held_out)))];
  const row = ({ step, held_out }) =>
    h("tr", h("th", `Step ${number(step)}`), names.map((name) => h("td", measure(name, held_out[name]))));
  const head = h("tr", h("th", "Held out"), names.map((name) => h("th", titled(name))));
  return h("div.scroll", { tabindex: 0 }, h("table", h("thead", head), h("tbody", shown.map(row))));
}
