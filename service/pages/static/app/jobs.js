// Work in the background, as it goes.

import { card, fill, h, hint, meter, table } from "../views/dom.js";
import { pageHeading } from "../views/mapping.js";
import { short, statusBadge } from "../views/words.js";
import { get, poll, post } from "./api.js";
import { action } from "./controls.js";
import { nameOf } from "./draft.js";

const STAGES = { training: "Making variants", solving: "Solving", fallbacks: "Preparing fallbacks" };
const MOST_JOBS = 100;

export const when = (seconds) => new Date(1000 * seconds).toLocaleString();

const stopButton = (id) => action("button", "Stop", () => post(`jobs/${id}/cancel`));

/** A card that shows one job. `look()` brings it up to date, and gives the job. */
export function jobCard(id) {
  const state = h("div.slot");
  async function look() {
    const job = await get(`jobs/${id}`);
    const doing = job.status === "queued" ? "Waiting for a worker" : STAGES[job.stage];
    fill(state, h("p", doing), meter(job.progress), hint(job.message));
    return job;
  }
  return { element: card("Progress", stopButton(id), state), look };
}

export function jobsPage() {
  const jobs = h("div.slot");
  const row = (job) => [
    when(job.created_s),
    job.mapping
      ? h("a", { href: `#mappings/${job.mapping}` }, nameOf(job.mapping))
      : `Variant ${short(job.variant ?? "")}`,
    statusBadge(job.status),
    !job.finished_s && h("span.gauge", meter(job.progress), STAGES[job.stage]),
    job.error ?? (!job.finished_s && job.message),
    !job.finished_s && stopButton(job.id),
  ];
  let shown;
  poll(async () => {
    const { items: latest } = await get(`jobs?limit=${MOST_JOBS}`);
    if (shown === (shown = JSON.stringify(latest))) return;
    fill(
      jobs,
      latest.length ? table(["Started", "For", "Status", "Progress", "", "#"], latest.map(row)) : hint("None yet."),
    );
  }).catch((error) => fill(jobs, hint(error.message)));
  return [pageHeading("Jobs", null, "Training, solving and fallbacks, newest first."), h("section.card", jobs)];
}
