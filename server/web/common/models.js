// Whether the server can answer, said in words, and which models it has.

import { call, pause } from "./api.js";
import { $, fill, h } from "./dom.js";

const LABELS = { loading: "Loading the model", failed: "No model", offline: "Offline" };
const STATES = { model_loading: "loading", unreachable: "offline" };

export const isLoading = () => $("health").dataset.state === "loading";

export async function watchModels() {
  for (;;) {
    try {
      await call("ready");
      const [served] = await refreshModels();
      show("ready", served);
      await pause(15);
    } catch (error) {
      const state = STATES[error.code] ?? "failed";
      const advice = state === "loading" ? " Questions will wait for it." : "";
      show(state, LABELS[state], error.message + advice);
      await pause(2);
    }
  }
}

/** Fills the lists of models. Their first entry, the served one, has no value. */
async function refreshModels() {
  const { data } = await call("v1/models");
  const usable = data.filter(({ id, trained }) => !id.endsWith(":direct") && !trained?.unavailable);
  const names = usable.map(({ id }) => id);
  for (const select of [$("model"), $("job-model")]) {
    const { value, options } = select;
    if (String([...options].map((option) => option.textContent)) === String(names)) continue;
    fill(
      select,
      names.map((name, n) => h("option", { value: n ? name : "", selected: name === value }, name)),
    );
    select.dispatchEvent(new Event("change"));
  }
  return names;
}

/** Sends the next questions to a trained model, or throws the reason why they can't go there. */
export async function askWith(name) {
  const { trained } = await call(`v1/models/${encodeURIComponent(name)}`);
  if (trained?.unavailable) throw new Error(trained.unavailable);
  await refreshModels();
  $("model").value = name;
  $("model").dispatchEvent(new Event("change"));
  location.hash = "#ask";
}

function show(state, label, explanation = "") {
  $("health").dataset.state = $("banner").dataset.state = state;
  $("health").title = $("health-text").textContent = label;
  if ($("banner").textContent !== explanation) $("banner").textContent = explanation;
}
