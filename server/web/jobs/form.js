// Choosing data, uploading it, and submitting a job.

import { call, upload } from "../common/api.js";
import { $, fill, h, reporting } from "../common/dom.js";
import { pathOf, pick } from "../common/files.js";
import { count, dotted, size } from "../common/words.js";
import { zip } from "../common/zip.js";
import { KINDS } from "./kinds.js";

const SCHEMA = '{"type": "object", "properties": {"total": {"type": "number"}}}';

const FIELDS = {
  schema: () => objectIn($("job-schema").value, "The schema", SCHEMA),
  questions: () =>
    $("questions")
      .value.split("\n")
      .filter((line) => line.trim()),
  name: () => $("model-name").value.trim() || undefined,
  model: () => $("job-model").value || undefined,
  limit: () => $("limit").valueAsNumber || undefined,
  skip_bad: () => $("skip-bad").checked || undefined,
};

let files = [];
let uploadId = null; // kept after a refusal, so that mending an option needs no second upload
let isSubmitting = false;

export function chooseData(chosen) {
  if (!chosen.length || isSubmitting) return;
  dropUpload();
  files = chosen;
  $("data-path").value = "";
  const bytes = files.reduce((sum, file) => sum + file.size, 0);
  fill($("data-name"), dotted(files[1] ? count(files.length, "file") : files[0].name, size(bytes)));
  fill($("job-trouble"));
}

/** Fills in the form with a File or one of the server's files, and leaves the start to the user. */
export function prepareJob(kind, file) {
  $("kind").value = kind;
  showKind();
  if (file instanceof File) chooseData([file]);
  else {
    $("data-path").value = file.id;
    fill($("data-name"), dotted(file.filename, size(file.bytes)));
  }
  $("jobs").hidden = false; // the router shows it too late to take the focus
  location.hash = "#jobs";
  $("start-job").focus();
}

/** Uploads never expire, and a job keeps its own hold on its data. */
function dropUpload() {
  if (uploadId) call(`v1/files/${uploadId}`, { method: "DELETE" }).catch(console.warn);
  uploadId = null;
}

function showKind() {
  const { about, data, fields } = KINDS[$("kind").value];
  fill($("kind-help"), about);
  fill($("data-help"), data);
  for (const label of $("job-form").querySelectorAll("[data-field]")) {
    label.hidden = !fields.includes(label.dataset.field);
  }
  $("questions").required = fields.includes("questions");
  $("job-schema").required = fields.includes("schema");
}

function objectIn(text, name, example) {
  try {
    const fields = JSON.parse(text.trim() || "{}");
    if (fields?.constructor === Object) return fields;
  } catch {
    // The browser's own message says less than the example below.
  }
  throw new Error(`${name} must be a JSON object, such as ${example}.`);
}

async function uploaded() {
  if (!files.length) throw new Error("Choose the data first.");
  const entries = files.map((file) => [pathOf(file), file]);
  const file = files[1] ? await zip("data.zip", entries) : files[0];
  return (uploadId ??= await upload(file, (share) => ($("upload-progress").value = share)));
}

const attempts = new Map();

/** The same until it has been answered, so that trying again after a lost reply adds no job. */
function keyFor(body) {
  const text = JSON.stringify(body);
  if (!attempts.has(text)) attempts.set(text, crypto.getRandomValues(new Uint32Array(4)).join("-"));
  return attempts.get(text);
}

async function submit() {
  const kind = $("kind").value;
  const own = Object.fromEntries(KINDS[kind].fields.map((name) => [name, FIELDS[name]()]));
  const others = objectIn($("extra").value, "The other fields", '{"seed": 1}');
  const fields = { ...own, ...others, kind };
  const data = $("data-path").value.trim() || (await uploaded());
  const body = { ...fields, data };
  const job = await call("v1/jobs", { body, headers: { "Idempotency-Key": keyFor(body) } });
  attempts.clear();
  dropUpload();
  location.hash = `#jobs/${job.id}`;
}

function setSubmitting(on) {
  isSubmitting = $("start-job").ariaDisabled = on;
  fill($("start-job"), on ? "Sending…" : "Start");
  $("upload-progress").hidden = !on;
  $("upload-progress").removeAttribute("value");
}

$("job-form").addEventListener("submit", async () => {
  if (isSubmitting) return;
  setSubmitting(true);
  await reporting($("job-trouble"), submit);
  setSubmitting(false);
});
$("pick-data").addEventListener("click", () => pick({ multiple: true }, chooseData));
$("pick-folder").addEventListener("click", () => pick({ webkitdirectory: true }, chooseData));
$("kind").addEventListener("change", showKind);
$("job-schema").placeholder = SCHEMA;
fill(
  $("kind"),
  Object.entries(KINDS).map(([value, { title }]) => h("option", { value }, title)),
);
showKind();
