// Steps from pasted text or a dropped file: a list with a step a line, or JSON.

import { IMAGE, spaced, titleAndSteps } from "./text.js";

const DECORATION = /^ *(?:[-=*_]{3,}|```\w*) *$|\x1b\[[\d;]*m/gm; // rules, code fences and colours
const STEP_FIELDS = ["text", "image", "origin", "caption", "candidates", "id", "kind"];

export const isText = ({ name, type }) =>
  type.startsWith("text/") || /\.(txt|md|markdown|jsonl?)$/i.test(name);

export async function textOf(file) {
  const bytes = await file.arrayBuffer();
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new Error(`${file.name} is not UTF-8 text. Save it as UTF-8.`);
  }
}

/** Gives { title, steps }, each step a { text, image }. An image is a data URL or a file's name. */
export function readSteps(content) {
  const text = content.replace(DECORATION, "");
  if (/^\s*(\{|\[\s*["{])/.test(text)) return fromJson(text);
  const [title, steps] = titleAndSteps(text);
  return { title, steps: steps.map(textStep) };
}

function textStep(text) {
  const images = [...text.matchAll(IMAGE)].map((match) => match[2]);
  if (images[1]) throw new Error(`A step has one image at most, and “${text}” has more.`);
  return { text: spaced(text.replace(IMAGE, " $1 ")), image: images[0] };
}

function fromJson(text) {
  const lowered = ([name, value]) => [name.trim().toLowerCase(), value];
  const lowerKeys = (_, value) =>
    value?.constructor === Object ? Object.fromEntries(Object.entries(value).map(lowered)) : value;
  let story;
  try {
    story = JSON.parse(text, lowerKeys);
  } catch {
    throw new Error("That is not one valid JSON value. For several stories, start a job.");
  }
  const listed = story.steps ?? story;
  const steps =
    Array.isArray(listed) && listed.map((s) => (typeof s === "string" ? { text: s } : s));
  if (!steps || !steps.every((step) => typeof (step?.text ?? step?.image) === "string")) {
    throw new Error('JSON steps look like {"steps": ["Mix.", {"text": "Bake."}]}.');
  }
  const hasWords = (value) =>
    typeof value === "string" ? /\p{L}/u.test(value) : Object.values(value ?? 0).some(hasWords);
  for (const [n, step] of steps.entries()) {
    const isUnread = (name) => !STEP_FIELDS.includes(name) && hasWords(step[name]);
    const name = Object.keys(step).find(isUnread);
    if (name) throw new Error(`Step ${n + 1} has words in “${name}”. Move them into its “text”.`);
  }
  return { title: story.title ?? "", steps };
}
