// A report holds users' and models' text, so it is shown in a frame that has no origin.

import { fileContent } from "../common/api.js";
import { h, openDialog } from "../common/dom.js";

export async function openReport(file) {
  const html = await (await fileContent(file.id)).text();
  const frame = h("iframe", {
    src: "static/report-frame",
    sandbox: "allow-scripts",
    title: "Report",
    onload: () => frame.contentWindow.postMessage(html, "*"), // it has no origin to name
  });
  const dialog = openDialog("Report", frame);
  dialog.classList.add("full");
  const close = ({ source }) => source === frame.contentWindow && dialog.close();
  addEventListener("message", close);
  dialog.addEventListener("close", () => removeEventListener("message", close));
}
