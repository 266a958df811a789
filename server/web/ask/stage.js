// The image with its boxes and regions, and the one box that can be dragged or moved by keys.

import { $, announce, drag, fill, h } from "../common/dom.js";
import { moved, place, resized, spanned } from "./geometry.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const KEY_STEP = 0.01; // of the image's side
const SLIP = 4; // screen pixels that a click may move without becoming a drag

export class Stage {
  /** The user's own box, or null while the model's stands. */
  draft = null;
  #found;
  #picture;
  #onChange;

  constructor({ onChange, onConfirm }) {
    this.#onChange = onChange;
    $("canvas").addEventListener("pointerdown", (event) => this.#press(event));
    $("box").addEventListener("keydown", (event) => {
      if (event.key === "Enter") onConfirm();
      else if (event.key === "Escape") this.reset();
      else if (event.key in ARROWS) this.#nudge(event);
      else return;
      event.preventDefault();
    });
    $("draw-box").addEventListener("click", () => this.#edit());
    $("reset-box").addEventListener("click", () => this.reset());
    $("magnify").addEventListener("click", () =>
      this.#magnify($("magnify").ariaPressed !== "true"),
    );
  }

  open(picture) {
    this.#picture = picture;
    $("picture").src = picture.url;
    $("canvas").style.setProperty("--ratio", picture.width / picture.height);
    this.#magnify(false);
    this.show();
  }

  /** The first box is the one to correct. Any others are only drawn. */
  show({ steps = [], boxes = [] } = {}, draft = null) {
    this.#found = boxes[0];
    const mark = (name, box, label) => place(h(name, label), box, this.#picture);
    fill(
      $("marks"),
      steps.map(({ region }, n) => mark("div.region", region, steps[1] && h("b", n + 1))),
      boxes.slice(1).map((box) => mark("div.other", box)),
    );
    this.#set(draft);
  }

  reset() {
    const hadFocus = [$("box"), $("reset-box")].includes(document.activeElement);
    this.#set(null);
    if (hadFocus) (this.#box ? $("box") : $("draw-box")).focus();
  }

  get #box() {
    return this.draft ?? this.#found;
  }

  #set(draft) {
    this.draft = draft;
    $("canvas").classList.toggle("edited", Boolean(draft));
    $("box").hidden = $("box-help").hidden = !this.#box;
    if (this.#box) {
      place($("box"), this.#box, this.#picture).ariaLabel = `Box ${this.#box.join(", ")}`;
    }
    this.#onChange();
  }

  #edit() {
    const { width, height } = this.#picture;
    const corner = (share) => [width * share, height * share];
    if (!this.#box) this.#set(spanned(corner(0.4), corner(0.6), this.#picture));
    $("box").focus();
  }

  #magnify(on) {
    $("magnify").ariaPressed = on;
    $("stage").classList.toggle("magnified", on);
    if (on && this.#box) $("box").scrollIntoView({ block: "center", inline: "center" });
  }

  #nudge({ key, shiftKey, altKey }) {
    const { width, height } = this.#picture;
    const [dx, dy] = [width, height].map(
      (side, axis) => ARROWS[key][axis] * (altKey ? 1 : Math.ceil(side * KEY_STEP)),
    );
    this.#set((shiftKey ? resized : moved)(this.#box, dx, dy, this.#picture));
    $("box").scrollIntoView({ block: "nearest", inline: "nearest" });
    announce($("box").ariaLabel);
  }

  /** A drag moves the box, pulls a corner, or draws anew. A finger beside the box scrolls. */
  #press(down) {
    const [box, size, start] = [this.#box, this.#picture, this.#pointAt(down)];
    const isOnBox = $("box").contains(down.target);
    if (down.button || (!isOnBox && down.pointerType === "touch")) return;
    const { corner } = down.target.dataset;
    const shaped = (dx, dy) => {
      if (!isOnBox) return spanned(start, [start[0] + dx, start[1] + dy], size);
      if (!corner) return moved(box, dx, dy, size);
      const [x, y] = [corner.includes("w") ? 0 : 2, corner.includes("n") ? 1 : 3];
      return spanned([box[2 - x], box[4 - y]], [box[x] + dx, box[y] + dy], size);
    };
    let hasBegun = false;
    const move = (event) => {
      hasBegun ||= Math.hypot(event.x - down.x, event.y - down.y) > SLIP;
      const [x, y] = this.#pointAt(event);
      if (hasBegun) this.#set(shaped(x - start[0], y - start[1]));
    };
    drag(down, move, () => $("box").focus({ preventScroll: true }));
  }

  #pointAt({ x, y }) {
    const shown = $("canvas").getBoundingClientRect();
    const { width, height } = this.#picture;
    return [((x - shown.x) * width) / shown.width, ((y - shown.y) * height) / shown.height];
  }
}
