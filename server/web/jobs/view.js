// Jobs: the list of them, kept fresh while it is in sight, and the one that is open.

import { call } from "../common/api.js";
import { $, fill, h, reporting } from "../common/dom.js";
import { dotted, moment, percent } from "../common/words.js";
import { Detail } from "./detail.js";
import { chooseData } from "./form.js";
import { titleOf } from "./kinds.js";
import { statusBadge } from "./status.js";

const PAGE = 20;
const MOST = 1000; // that the server lists at once
const REFRESH_MS = 3000;

let limit = PAGE;
let openId = null;
let detail = null;
let timer = null;
let latest = null;

export const receive = chooseData;

export function enter(id) {
  openId = id;
  timer = setInterval(() => document.hidden || refresh(), REFRESH_MS);
  refresh();
  if (!id) return;
  detail = new Detail(id, refresh);
  $("job").focus({ preventScroll: true });
  $("job").scrollIntoView({ block: "nearest" });
}

export function leave() {
  clearInterval(timer);
  detail?.close();
  detail = null;
}

function refresh() {
  const listing = (latest = call(`v1/jobs?limit=${limit}`));
  return reporting($("list-trouble"), async () => {
    const { data, has_more } = await listing;
    if (listing !== latest) return;
    $("more-jobs").hidden = !has_more || limit === MOST;
    const links = new Map([...$("job-list").querySelectorAll("a")].map((a) => [a.hash, a]));
    const hashes = data.map(({ id }) => `#jobs/${id}`);
    if (String(hashes) !== String([...links.keys()])) {
      // Only now, since a new list loses the focus and any click that is under way.
      for (const href of hashes) links.set(href, h("a", { href }));
      fill(
        $("job-list"),
        hashes.map((hash) => h("li", links.get(hash))),
      );
    }
    data.forEach((job, n) => describe(links.get(hashes[n]), job));
  });
}

function describe(link, job) {
  const { done, total } = job.progress;
  const share = job.status === "running" && total && percent(done / total);
  link.ariaCurrent = job.id === openId ? "true" : null;
  fill(
    link,
    h("strong", titleOf(job)),
    statusBadge(job),
    h("small", dotted(moment(job.created_at), share)),
  );
}

$("more-jobs").addEventListener("click", () => {
  limit = Math.min(MOST, limit * 3);
  refresh();
});
