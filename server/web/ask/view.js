// Ask: one image, and a conversation about it.

import { request } from "../common/api.js";
import { $, fill, h, isPlainEnter, reporting, swap } from "../common/dom.js";
import { pick } from "../common/files.js";
import { IMAGE_TYPES, openPicture } from "../common/picture.js";
import { keepCorrection } from "./corrections.js";
import { Stage } from "./stage.js";
import { Turn } from "./turn.js";

const stage = new Stage({ onChange: refresh, onConfirm: askAgain });
const running = new Set(); // of AbortControllers
let picture = null;
let latestOpening = null;
let turns = [];
let shownTurn = null;

export function receive([file]) {
  if (file) open(file);
}

function open(file, page) {
  const opening = (latestOpening = openPicture(file, page));
  return reporting($("ask-trouble"), async () => {
    fill($("ask-trouble"), h("p.notice.working", { role: "status" }, `Opening ${file.name}…`));
    const opened = await opening;
    if (opening !== latestOpening) return;
    picture = opened;
    fill($("ask-trouble"));
    $("welcome").hidden = true;
    $("desk").hidden = false;
    $("picture-name").textContent = file.name;
    $("picture-size").textContent = `${picture.width} × ${picture.height}`;
    $("pager").hidden = picture.pages === 1;
    Object.assign($("page"), { value: picture.page, max: picture.pages });
    $("page-count").textContent = `of ${picture.pages}`;
    stage.open(picture);
    startOver();
    if (!page) $("question").focus({ preventScroll: true });
  });
}

function startOver() {
  stop();
  [turns, shownTurn] = [[], null];
  fill($("turns"));
  stage.show();
}

function stop() {
  for (const controller of running) controller.abort();
}

function ask() {
  const question = $("question").value.trim();
  if (!question || running.size) return;
  const history = turns
    .filter(({ answer }) => answer !== null)
    .map(({ question, answer }) => ({ question, answer }));
  const turn = new Turn({ picture, question, history, model: $("model").value || null }, desk);
  const own = { locator: $("locator").value, reasoning: $("reasoning").checked };
  const options = stage.draft ? { box: stage.draft } : own;
  turns.push(turn);
  $("turns").append(turn.element);
  $("question").value = "";
  look(turn, options);
}

function askAgain() {
  if (!stage.draft || running.size) return;
  if (!shownTurn) return $("question").focus();
  $("box").focus({ preventScroll: true }); // the button is about to go
  look(shownTurn, { box: stage.draft });
}

function look(turn, options) {
  shownTurn = turn;
  stage.show(options.box ? { steps: [{ region: options.box }], boxes: [options.box] } : {});
  turn.look(options);
}

const desk = {
  async run(look) {
    const controller = new AbortController();
    const follow = new ResizeObserver(() => keepInView(look.element.closest(".turn")));
    running.add(controller);
    follow.observe($("turns"));
    refresh();
    await look.run(controller.signal);
    running.delete(controller);
    setTimeout(() => follow.disconnect(), 200); // once the turn has drawn its buttons
    refresh();
    const turn = turns.find(({ looks }) => looks.includes(look));
    if (turn && look.request.options.box && look.answer !== null) keepCorrection(turn, look);
  },

  show(turn, look, { asked }) {
    shownTurn = turn;
    stage.show(look, asked ? null : stage.draft);
    $("turns").querySelector(".shown")?.classList.remove("shown");
    look.element.classList.add("shown");
    if (asked) $("box").scrollIntoView({ block: "nearest", inline: "nearest" });
  },
};

/** Scrolls the thread alone: on a phone, the page should stay on the image. */
function keepInView(element) {
  const [inner, outer] = [element, $("thread")].map((each) => each.getBoundingClientRect());
  if (inner.bottom > outer.bottom) $("thread").scrollTop += inner.bottom - outer.bottom;
}

function refresh() {
  swap($("send"), $("stop-asking"), running.size > 0);
  $("question").placeholder = turns.length ? "Ask a follow-up…" : "Ask about this image…";
  $("start-over").hidden = !turns.length;
  $("correcting").hidden = $("with-box").hidden = !stage.draft;
  $("ask-again").hidden = !shownTurn;
  $("ask-again").disabled = running.size > 0;
}

async function openExample() {
  const image = await (await request("static/example.png")).blob();
  await open(new File([image], "example.png"));
  $("question").value = "What is the booking number?";
}

const choose = () => pick({ accept: IMAGE_TYPES }, receive);
$("pick-image").addEventListener("click", choose);
$("change-image").addEventListener("click", choose);
$("example-image").addEventListener("click", () => reporting($("ask-trouble"), openExample));
$("page").addEventListener("change", ({ target }) => {
  if (target.reportValidity()) open(picture.file, target.valueAsNumber);
});
$("model").addEventListener("change", ({ target }) => {
  fill($("other-model"), "Questions now go to ", h("strong", target.value), ".").hidden =
    !target.value;
});
$("ask-again").addEventListener("click", askAgain);
$("stop-asking").addEventListener("click", stop);
$("start-over").addEventListener("click", () => {
  $("question").focus();
  startOver();
});
$("composer").addEventListener("submit", ask);
$("question").addEventListener("keydown", (event) => {
  if (!isPlainEnter(event)) return;
  event.preventDefault();
  ask();
});
