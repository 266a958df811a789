// The API key: asked for when the server wants one, and kept for this tab alone.

import { $ } from "./dom.js";

const NAME = "viscot-api-key";
const dialog = $("key-dialog");

export const currentKey = () => sessionStorage.getItem(NAME);

/** A header holds bytes, and the server compares them with its key's UTF-8. */
export function authorization(key) {
  const bytes = String.fromCharCode(...new TextEncoder().encode(key ?? ""));
  return key ? { Authorization: `Bearer ${bytes}` } : {};
}

/** Resolves when there may be a better key than the refused one. */
export async function askForKey(refused) {
  if (currentKey() !== refused) return;
  if (!dialog.open) {
    $("key-refused").hidden = !refused;
    dialog.showModal();
  }
  await new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
}

$("key-form").addEventListener("submit", (event) => {
  sessionStorage.setItem(NAME, $("key").value.trim());
  event.target.reset();
  dialog.close();
});
