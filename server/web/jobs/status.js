// A job's state in words.

import { h } from "../common/dom.js";
import { dotted, duration, number } from "../common/words.js";

const STATUSES = {
  queued: ["Queued", ""],
  running: ["Running", ".live"],
  succeeded: ["Succeeded", ".good"],
  failed: ["Failed", ".bad"],
  cancelled: ["Cancelled", ""],
};
const STAGES = {
  waiting: "Waiting for its turn",
  checking: "Checking the data",
  loading: "Loading the models",
  finishing: "Writing the results",
};

export const isActive = ({ status }) => status === "queued" || status === "running";

export function statusBadge({ status }) {
  const [label, tone] = STATUSES[status];
  return h(`span.badge${tone}`, label);
}

export function progressText({ stage, done, total, seconds_left }) {
  const left = stage === "working" && seconds_left >= 1 && `about ${duration(seconds_left)} left`;
  return dotted(STAGES[stage], total && `${number(done)} of ${number(total)}`, left);
}
