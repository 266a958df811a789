// The loss curve, drawn from a job's `metric` events.

import { fill, h, svg } from "../common/dom.js";
import { number } from "../common/words.js";

const HEIGHT = 220;
const MARGIN = { top: 10, right: 14, bottom: 26, left: 40 };
const MAX_POINTS = 400;
const HELD_OUT = "Held out";
const STAGES = { projector: "Projector", lora: "LoRA", full: "All weights" };

export class Curve {
  #lines = new Map(); // by name, each loss by its step: a new connection replays them all
  #steps = 0;
  #frame = 0;
  #plot = h("div.plot");
  #legend = h("p.legend");
  element = h("section.stack", { hidden: true }, h("h3", "Loss"), this.#plot, this.#legend);

  constructor() {
    new ResizeObserver(() => this.#drawSoon()).observe(this.#plot);
  }

  add({ stage, step, total_steps, loss, held_out }) {
    this.#steps = total_steps;
    this.#note(STAGES[stage] ?? stage, step, loss);
    this.#note(HELD_OUT, step, held_out?.loss);
  }

  #note(name, step, loss) {
    if (typeof loss !== "number") return;
    if (!this.#lines.has(name)) this.#lines.set(name, new Map());
    this.#lines.get(name).set(step, loss);
    this.element.hidden = false;
    this.#drawSoon();
  }

  #drawSoon() {
    cancelAnimationFrame(this.#frame);
    this.#frame = requestAnimationFrame(() => this.#draw());
  }

  #draw() {
    if (!this.#plot.clientWidth) return;
    const lines = [...this.#lines].map(([name, losses]) => ({ name, points: [...losses] }));
    const latest = ({ name, points }) => {
      const [step, loss] = points.at(-1);
      return h(
        "span.key",
        { "data-line": name },
        `${name}: ${loss.toFixed(3)} at step ${number(step)}`,
      );
    };
    fill(this.#legend, lines.map(latest));
    fill(this.#plot, chart(lines, this.#steps, this.#plot.clientWidth));
  }
}

/** Round values from 0 to `high` or just past it. */
function ticks(high, wanted) {
  const power = 10 ** Math.floor(Math.log10(high / wanted));
  const gap = [1, 2, 5, 10].map((n) => n * power).find((n) => high / n <= wanted);
  return Array.from({ length: Math.ceil(high / gap) + 1 }, (_, n) => n * gap);
}

function chart(lines, steps, width) {
  lines = lines.map(({ name, points }) => ({ name, points: thinned(points) }));
  const losses = lines.flatMap(({ points }) => points.map(([, loss]) => loss));
  const levels = ticks(Math.max(...losses) || 1, 5);
  const marks = ticks(steps, width / 80).filter((step) => Number.isInteger(step) && step <= steps);
  const { top, right, bottom, left } = MARGIN;
  const x = (step) => left + (step / steps) * (width - left - right);
  const y = (loss) => top + (1 - loss / levels.at(-1)) * (HEIGHT - top - bottom);

  const level = (loss) => [
    svg("line", { x1: x(0), x2: x(steps), y1: y(loss), y2: y(loss) }),
    svg("text.level", { x: x(0) - 8, y: y(loss) + 4 }, number(loss)),
  ];
  const mark = (step) => svg("text", { x: x(step), y: HEIGHT - 6 }, number(step));
  const line = ({ name, points }) => {
    const placed = points.map(([step, loss]) => [x(step), y(loss)]);
    const [cx, cy] = placed.at(-1);
    const path = svg("polyline", { points: placed.join(" ") });
    return svg("g", { "data-line": name }, path, svg("circle", { cx, cy, r: 3.5 }));
  };
  const attributes = { width, height: HEIGHT, role: "img", "aria-label": "The loss at each step" };
  return svg("svg", attributes, levels.map(level), marks.map(mark), lines.map(line));
}

/** A long run is drawn by the means of its stretches. */
function thinned(points) {
  const stretch = Math.ceil(points.length / MAX_POINTS);
  return Array.from({ length: Math.ceil(points.length / stretch) }, (_, n) => {
    const part = points.slice(n * stretch, (n + 1) * stretch);
    return [part.at(-1)[0], part.reduce((sum, [, loss]) => sum + loss, 0) / part.length];
  });
}
