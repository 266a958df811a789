// The sequence as cards. Every place is laid out first, and is filled as its step arrives.

import { $, fill, h, openDialog, warningNote } from "../common/dom.js";
import { candidatesOf } from "./candidates.js";

const depthBadge = (depth) =>
  h("span.badge", { "data-depth": depth }, depth ? `New · depth ${depth}` : "Given");

export function card(step, number, ...more) {
  return h(
    "li.panel",
    { "data-depth": step.depth },
    h("p.line.label", h("span", number), depthBadge(step.depth)),
    step.image && h("img", { src: step.image, alt: step.caption ?? "" }),
    h("p.text", { dir: "auto" }, step.text),
    more,
  );
}

export const gist = ({ summary, focus }) =>
  summary && h("p.gist", { dir: "auto" }, summary, h("small", `Focus: ${focus}`));

export const retelling = ({ output }) =>
  output && h("div.retold", h("h3", "Retold with the new steps"), h("p", { dir: "auto" }, output));

function openable(step, number) {
  const onclick = () => {
    const lead = h("p.tight.chosen", depthBadge(step.depth), h("span", { dir: "auto" }, step.text));
    openDialog(`Step ${number}`, h("div.body", { tabindex: 0 }, lead, candidatesOf(step)));
  };
  const label = `Candidates for step ${number}`;
  return card(
    step,
    number,
    step.candidates && h("button.open", { "aria-label": label, onclick }, "Candidates"),
  );
}

export class Storyboard {
  #panels;
  #perGap;
  #notes = h("div.tight");

  constructor(given, depth, hasImages) {
    this.#perGap = 2 ** depth;
    const places = Array.from({ length: (given - 1) * this.#perGap + 1 }, (_, index) => {
      const halvings = index % this.#perGap ? depth - Math.log2(index & -index) : 0;
      const waiting = card({ depth: halvings, text: "" }, index + 1);
      if (hasImages) waiting.lastChild.before(h("span.blank"));
      waiting.ariaBusy = true;
      return waiting;
    });
    this.#panels = h("ol.panels", { "aria-label": "Storyboard" }, places);
    fill($("storyboard"), this.#notes, this.#panels);
  }

  add(step) {
    const index = step.position * this.#perGap;
    this.#panels.children[index].replaceWith(openable(step, index + 1));
  }

  warn(warning) {
    this.#notes.append(warningNote(warning));
  }

  /** Takes away the places that nothing came to fill. `result` is null after a stop or a failure. */
  close(result) {
    for (const waiting of this.#panels.querySelectorAll("[aria-busy]")) waiting.remove();
    if (result?.summary) this.#notes.before(gist(result));
    if (result?.output) this.#panels.after(retelling(result));
    if (!this.#panels.children.length) fill($("storyboard"));
  }
}
