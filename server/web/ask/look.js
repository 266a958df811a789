// One answer to a question: its crops as they are found, its text as it is written, and its cost.

import { pause } from "../common/api.js";
import { announce, errorNote, fill, h, warningNote } from "../common/dom.js";
import { isLoading } from "../common/models.js";
import { count, duration, number, percent } from "../common/words.js";
import { answering } from "./requests.js";

const HEADLINE_LENGTH = 60; // characters; a longer answer is set as running text
const STATUSES = {
  verified: ["span.badge.success", "Verified on the page"],
  unverified: ["span.badge.warning", "Not verified"],
  not_found: ["span.badge", "Not found"],
};

export class Look {
  steps = [];
  /** Null until the whole answer is there. */
  answer = null;
  #result = null;
  #title = h("h4");
  #crops = h("div.crops");
  #text = h("p.answer", { dir: "auto" });
  #facts = h("p.facts");
  #notes = h("div.tight.notes");
  #onShow;

  /** `onShow` is called when this look's boxes should be on the image: found, or asked for. */
  constructor(request, onShow) {
    this.request = request;
    this.#onShow = onShow;
    const said = h("div.said", this.#title, this.#text, this.#facts);
    this.element = h("div.look", this.#crops, said, this.#notes);
  }

  get isOneLook() {
    return this.request.options.locator === "none";
  }

  /** The boxes to draw, the solid one first: the evidence, or else the places that were found. */
  get boxes() {
    const { status, evidence = [], steps = [] } = this.#result ?? {};
    if (status === "not_found") return [];
    const found = evidence.filter(({ source }) => source !== "zoom");
    const places = steps.length ? steps.toSorted((a, b) => b.chosen - a.chosen) : this.steps;
    return (found.length ? found : places).map(({ box }) => box);
  }

  async run(signal) {
    [this.steps, this.#result] = [[], null];
    for (const part of [this.#crops, this.#text, this.#notes]) fill(part);
    this.#retitle();
    this.element.ariaBusy = true;
    try {
      this.#facts.textContent = "Waiting for the model to load…";
      while (isLoading() && !signal.aborted) await pause(0.2);
      await this.#listen(signal);
    } catch (error) {
      this.#facts.textContent = signal.aborted ? "Stopped." : "";
      if (!signal.aborted) this.#notes.append(errorNote(error));
    }
    this.element.ariaBusy = false;
  }

  async #listen(signal) {
    const started = performance.now();
    this.#facts.textContent = this.isOneLook ? "Reading…" : "Finding where to look…";
    for await (const [name, data] of answering(this.request, signal)) {
      if (name === "step") this.#addStep(data);
      if (name === "token") this.#addToken(data);
      if (name === "warning") this.#notes.append(warningNote(data));
      if (name === "result") this.#finish(data, (performance.now() - started) / 1000);
    }
  }

  #addStep(step) {
    const label = `Show zoom ${this.steps.push(step)} on the image`;
    const crop = h("img", { src: step.crop, alt: "" });
    const onclick = () => this.#onShow(this, { asked: true });
    this.#crops.append(h("button.crop", { "aria-label": label, title: label, onclick }, crop));
    if (step.thought) this.#notes.append(h("p.hint.thought", { dir: "auto" }, step.thought));
    this.#facts.textContent = "Reading the crop…";
    this.#onShow(this, { asked: false });
  }

  #addToken({ text }) {
    this.#text.append(text);
    this.#text.classList.toggle("long", this.#text.textContent.length > HEADLINE_LENGTH);
    this.#facts.textContent = "Answering…";
  }

  #finish(result, seconds) {
    const { answer, status, confidence, usage, model } = result;
    [this.answer, this.#result] = [answer, result];
    const said = answer || (status === "not_found" && "That is not on the page.");
    fill(this.#text, said || h("span.hint", "The model wrote nothing."));
    const facts = [
      duration(seconds),
      `${count(usage.prompt_tokens, "token")} in, ${number(usage.completion_tokens)} out`,
      confidence !== null && `${percent(confidence)} confidence`,
      this.request.model && model,
    ];
    fill(
      this.#facts,
      h(...STATUSES[status]),
      facts.map((fact) => (fact ? h("span", fact) : null)),
    );
    this.#retitle();
    if (this.steps.length || this.boxes.length) this.#onShow(this, { asked: false });
    announce(`Answer: ${said || "none"}. ${STATUSES[status][1]}.`);
  }

  #retitle() {
    const zooms = this.answer === null ? Number(!this.isOneLook) : this.steps.length;
    const looks = ["One look", "Two looks"][zooms] ?? `${zooms} zooms`;
    this.#title.textContent = this.request.options.box ? "With your box" : looks;
  }
}
