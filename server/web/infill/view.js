// Infill: given steps on one side, and the storyboard on the other.

import { events } from "../common/api.js";
import { $, fill, reporting, swap } from "../common/dom.js";
import { dataUrl, pick } from "../common/files.js";
import { IMAGE_TYPES, openPicture } from "../common/picture.js";
import { count, dotted, duration } from "../common/words.js";
import { saveHtml, saveJson } from "./export.js";
import { isText, readSteps, textOf } from "./reading.js";
import { addEmptyStep, addSteps, focusedStep, givenSteps } from "./steps.js";
import { Storyboard } from "./storyboard.js";

const EXAMPLE = `# Baking bread
We bought flour and yeast at the market.
The dough rose by the warm stove.
The bread was delicious.`;

const STAGES = {
  unification: "Reading your steps…",
  foveation: "Finding the focus…",
  story: "Retelling the story…",
  instructions: "Rewriting the instructions…",
};

const attempt = (work) => reporting($("infill-trouble"), work);
let pool = [];
let controller = null;
let finished = null; // [title, result]

/** A picture goes to the step that names it, or that has the cursor. Otherwise it is a new step. */
export function receive(files, text) {
  const step = focusedStep();
  const pictures = files.filter((file) => !isText(file));
  return attempt(async () => {
    if (!files.length) return take(text, []);
    if (pictures.length && !files[1] && step && !step.picture) return step.attach(files[0]);
    const unnamed = new Set(pictures);
    for (const file of files.filter(isText)) {
      for (const used of await take(await textOf(file), pictures)) unnamed.delete(used);
    }
    for (const file of unnamed) addSteps([{ picture: await openPicture(file) }]);
  });
}

/** Adds a text's steps, and gives those of `files` that they name. */
async function take(text, files) {
  const { title, steps } = readSteps(text);
  if (!steps.length) throw new Error("There are no steps in that text. Write one a line.");
  const used = [];
  for (const step of steps.filter(({ image }) => image)) {
    if (step.image.startsWith("data:")) {
      step.picture = { source: step.image, url: step.image };
      continue;
    }
    const file = files.find(({ name }) => name === step.image.split(/[/\\]/).at(-1));
    if (!file)
      throw new Error(`A step names ${step.image}. Drop that picture along with the text.`);
    step.picture = await openPicture(file);
    used.push(file);
  }
  const titles = new Set([$("title").value, title].filter(Boolean));
  $("title").value = [...titles].join(" – ");
  addSteps(steps);
  return used;
}

async function requestBody() {
  const [steps, images] = [givenSteps(), $("images").value];
  if (steps.length < 2) throw new Error("Give two steps or more, each with a text or a picture.");
  if (images === "retrieve" && !pool.length) throw new Error("Choose the photos to pick from.");
  return {
    steps,
    images,
    title: $("title").value.trim() || null,
    depth: Number($("depth").value),
    pool: images === "retrieve" ? await Promise.all(pool.map(dataUrl)) : [],
    task: $("task").value || null,
    seed: $("seed").valueAsNumber,
    include: ["candidate_images"],
    stream: true,
  };
}

async function run() {
  const body = await requestBody();
  if (controller) return;
  const started = performance.now();
  const say = (text) => fill($("infill-status"), text);
  let [board, result] = [null, null];
  controller = new AbortController();
  setBusy(true);
  say("Starting. The first run loads its models, which can take minutes.");
  try {
    for await (const [name, data] of events("v1/infill", { body, signal: controller.signal })) {
      if (!board) {
        finished = null; // the last storyboard stays until the server has accepted this one
        board = new Storyboard(body.steps.length, body.depth, body.images !== "none");
        $("infill-progress").scrollIntoView({ block: "nearest" });
      }
      if (name === "progress") {
        say(STAGES[data.stage] ?? `Writing the steps of ${data.stage}…`);
        Object.assign($("infill-progress"), { max: data.total, value: data.done });
      }
      if (name === "step") board.add(data);
      if (name === "warning") board.warn(data);
      if (name === "result") finished = [body.title, (result = data)];
    }
  } finally {
    const added = result && count(result.steps.length - body.steps.length, "new step");
    say(result ? dotted(added, duration((performance.now() - started) / 1000)) : "Stopped");
    board?.close(result);
    controller = null;
    setBusy(false);
  }
}

function setBusy(isBusy) {
  swap($("fill"), $("stop-filling"), isBusy);
  $("infill-progress").hidden = !isBusy;
  $("infill-progress").removeAttribute("value");
  $("exports").hidden = isBusy || !finished;
}

$("infill-form").addEventListener("submit", () => attempt(run));
$("steps").addEventListener("paste", (event) => {
  const text = event.clipboardData.getData("text/plain").trim();
  if (event.target.value?.trim() !== "" || !text.includes("\n")) return;
  event.preventDefault(); // a whole list, pasted into an empty step
  receive([], text);
  $("add-step").focus();
});
$("stop-filling").addEventListener("click", () => controller.abort());
$("add-step").addEventListener("click", () => addEmptyStep());
$("add-files").addEventListener("click", () => pick({ multiple: true }, receive));
$("example-steps").addEventListener("click", () => {
  receive([], EXAMPLE);
  $("fill").focus();
});
$("images").addEventListener("change", ({ target }) => {
  $("pool").hidden = target.value !== "retrieve";
});
$("pick-pool").addEventListener("click", () =>
  pick({ multiple: true, accept: IMAGE_TYPES }, (files) => {
    pool = files;
    fill($("pool-count"), count(files.length, "photo"));
  }),
);
$("export-html").addEventListener("click", () => attempt(() => saveHtml(...finished)));
$("export-json").addEventListener("click", () => saveJson(...finished));
