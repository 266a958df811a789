// A finished storyboard as one file that needs no server.

import { request } from "../common/api.js";
import { h } from "../common/dom.js";
import { save } from "../common/files.js";
import { candidatesOf } from "./candidates.js";
import { card, gist, retelling } from "./storyboard.js";

const POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'";

export function saveJson(title, result) {
  save("storyboard.json", JSON.stringify({ title, ...result }, null, 2));
}

/** The page's own elements and styles. Serializing them escapes every text. */
export async function saveHtml(title, result) {
  title ||= "Storyboard";
  const sheet = async (name) => (await request(`static/css/${name}.css`)).text();
  const styles = await Promise.all(["base", "storyboard"].map(sheet));
  const folded = (step) =>
    step.candidates && h("details", h("summary", "Candidates"), candidatesOf(step));
  const panels = result.steps.map((step, n) => card(step, n + 1, folded(step)));
  const content = [h("h1", title), gist(result), h("ol.panels", panels), retelling(result)];
  save(
    "storyboard.html",
    '<!doctype html><html lang="en"><meta charset="utf-8">',
    '<meta name="viewport" content="width=device-width, initial-scale=1">',
    `<meta http-equiv="Content-Security-Policy" content="${POLICY}">`,
    h("title", title).outerHTML,
    `<style>${styles.join("")}</style>`,
    h("main.storyboard.exported", content).outerHTML,
  );
}
