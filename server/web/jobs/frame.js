// Runs in the report's sandbox. Scripts in the report do not run: the policy names this one alone.

addEventListener("message", ({ source, data }) => {
  if (source === parent) document.documentElement.innerHTML = data;
});

// Keys pressed in a frame never reach the dialog around it.
addEventListener("keydown", ({ key }) => key === "Escape" && parent.postMessage("close", "*"));
