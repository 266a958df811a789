// One job: followed while it runs, and then its results and what can be done with them.

import { call, events, fileContent, pause } from "../common/api.js";
import {
  $,
  announce,
  errorNote,
  fill,
  h,
  icon,
  openDialog,
  reporting,
  warningNote,
} from "../common/dom.js";
import { save } from "../common/files.js";
import { askWith } from "../common/models.js";
import { dotted, duration, moment, size } from "../common/words.js";
import { Curve } from "./curve.js";
import { prepareJob } from "./form.js";
import { titleOf } from "./kinds.js";
import { openReport } from "./report.js";
import { resultsOf } from "./results.js";
import { isActive, progressText, statusBadge } from "./status.js";

export class Detail {
  #path;
  #onChange;
  #controller = new AbortController();
  #top = h("div.stack.summary");
  #bar = h("progress", { "aria-label": "Progress" });
  #progress = h("p.hint");
  #trouble = h("div");
  #curve = new Curve();
  #outcome = h("div.stack.outcome");

  /** `onChange` is called when the job's status has changed, or the job is gone. */
  constructor(id, onChange) {
    this.#path = `v1/jobs/${encodeURIComponent(id)}`;
    this.#onChange = onChange;
    fill($("job"), this.#top, this.#trouble, this.#curve.element, this.#outcome);
    this.#follow();
  }

  close() {
    this.#controller.abort();
    fill($("job"));
  }

  /** Goes on through a restart of the server, as the job does. */
  async #follow() {
    const { signal } = this.#controller;
    while (!signal.aborted) {
      try {
        return await this.#listen(signal);
      } catch (error) {
        fill(this.#trouble, errorNote(error));
        if (!error.isPassing) return;
        await pause(2);
      }
    }
  }

  async #listen(signal) {
    const reread = async () => this.#show(await call(this.#path, { signal }));
    let job = await reread();
    fill(this.#trouble);
    try {
      for await (const [name, data] of events(`${this.#path}/events`, { signal })) {
        if (name === "metric") this.#curve.add(data);
        if (name === "progress") this.#advance(data);
        const hasBegun = name === "progress" && job.status === "queued" && data.stage !== "waiting";
        if (hasBegun || (name === "warning" && isActive(job))) job = await reread();
      }
    } catch (error) {
      if (isActive(await reread())) throw error;
      return; // the job's own failure, which it now shows
    }
    if (isActive(job)) await reread();
  }

  #show(job) {
    const hadFocus = this.#top.contains(document.activeElement);
    const took = job.started_at && job.finished_at && job.finished_at - job.started_at;
    const facts = dotted(moment(job.created_at), took && `took ${duration(took)}`);
    const hasBar = isActive(job) || (job.status !== "succeeded" && job.progress.total > 0);
    fill(
      this.#top,
      h("div.row", h("h2", titleOf(job)), statusBadge(job), h("span.row.end", this.#actions(job))),
      h("p.facts", h("span", facts), h("span", job.id)),
      hasBar && h("div.advance", this.#bar, this.#progress),
      job.error && errorNote(job.error),
      job.warnings.map(warningNote),
      job.result?.model &&
        h("p.notice.success", "The new model is ", h("strong", job.result.model), "."),
    );
    fill(this.#outcome, job.result && resultsOf(job), job.files.length > 0 && this.#files(job));
    if (hadFocus) $("job").focus({ preventScroll: true });
    this.#advance(job.progress);
    announce(`${titleOf(job)}: ${job.status}`);
    this.#onChange();
    return job;
  }

  #advance(progress) {
    if (progress.total) this.#bar.value = progress.done / progress.total;
    fill(this.#progress, progressText(progress));
  }

  #button(name, work, ...label) {
    return h(name, { onclick: () => reporting(this.#trouble, work) }, label);
  }

  #actions(job) {
    const post = (action) => call(`${this.#path}/${action}`, { method: "POST" });
    const resume = () => post("resume").then(() => this.#follow());
    const report = job.files.find(({ filename }) => filename.endsWith(".html"));
    const dataset = job.files.find(({ filename }) => filename === "dataset.zip");
    const model = job.result?.model;
    if (isActive(job)) return this.#button("button", () => post("cancel"), "Cancel");
    return [
      this.#button("button.quiet", () => this.#confirmDeletion(), "Delete"),
      job.status !== "succeeded" && this.#button("button", resume, "Resume"),
      report &&
        this.#button(
          model ? "button" : "button.primary",
          () => openReport(report),
          "Open the report",
        ),
      dataset &&
        this.#button("button.primary", () => prepareJob("train", dataset), "Train on this"),
      model && this.#button("button.primary", () => askWith(model), "Ask with this model"),
    ];
  }

  #confirmDeletion() {
    const remove = async () => {
      dialog.close();
      await call(this.#path, { method: "DELETE" });
      location.hash = "#jobs";
    };
    const dialog = openDialog(
      "Delete this job?",
      h("p.body", "Its results and files go with it."),
      h("button", { onclick: () => dialog.close() }, "Keep it"),
      this.#button("button.danger", remove, "Delete"),
    );
    dialog.classList.add("narrow");
  }

  #files({ files }) {
    const button = ({ id, filename, bytes }) => {
      const download = async () => save(filename, await fileContent(id));
      return this.#button(
        "button.file",
        download,
        icon("down"),
        h("span", filename),
        " ",
        h("small", size(bytes)),
      );
    };
    return h("section.stack", h("h3", "Files"), h("div.row", files.map(button)));
  }
}
