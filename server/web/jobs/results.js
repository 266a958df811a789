// A finished job's headline figures. The report and the files have the rest.

import { h } from "../common/dom.js";
import { duration, number } from "../common/words.js";

const TITLES = {
  n: "Scored",
  anls: "ANLS",
  iou: "IoU",
  seconds_per_question: "Time",
  image_tokens_per_question: "Image tokens",
};
const ARM_COLUMNS = ["n", "judge", "anls", "contains", "box_accuracy", "seconds_per_question"];

export const titled = (name) =>
  TITLES[name] ?? name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");

const isNumber = (value) => typeof value === "number";

export function measure(name, value) {
  if (!isNumber(value)) return "–";
  if (name.includes("seconds")) return duration(value);
  const isScore = name !== "n" && (ARM_COLUMNS.includes(name) || !Number.isInteger(value));
  return isScore ? value.toFixed(3) : number(value);
}

const numbersIn = (record) => Object.keys(record).filter((name) => isNumber(record[name]));

export function resultsOf(result) {
  const figure = (name) => h("div", h("dt", titled(name)), h("dd", measure(name, result[name])));
  const { arms, methods, before, after } = result;
  return h(
    "section",
    h("h3", "Results"),
    h("dl.figures", numbersIn(result).map(figure)),
    arms && table("Arm", arms, ARM_COLUMNS),
    methods && table("Method", methods, numbersIn(Object.values(methods)[0])),
    before && after && table("Held out", { Before: before, After: after }, numbersIn(after)),
  );
}

function table(corner, rows, wanted) {
  const columns = wanted.filter((name) => Object.values(rows).some((row) => isNumber(row[name])));
  const head = h("tr", h("th", corner), columns.map((name) => h("th", titled(name))));
  const line = ([label, row]) =>
    h("tr", h("th", label), columns.map((name) => h("td", measure(name, row[name]))));
  const body = h("tbody", Object.entries(rows).map(line));
  return h("div.scroll", { tabindex: 0 }, h("table", h("thead", head), body));
}
