import { get, path, post } from "../api.js";
import { h } from "../dom.js";
import { ago, between, capital, count, plural, sentence } from "../format.js";
import { action, badge, empty, heading, live, select, table } from "../widgets.js";

const cancellable = ["rebuild", "verify", "after", "refresh", "migrate", "scrub"];

function outcome(job) {
  const error = job.error ?? job.last_retry;
  const { documents, different } = job.tally ?? {};
  return [
    documents > 0 && h("div", plural(documents, "document"), different && h("strong.alarm", `, ${count(different)} different`)),
    error && h("div.prose.alarm", job.retries > 0 && `${plural(job.retries, "retry", "retries")}. `, sentence(error)),
    job.output && h("details", h("summary", "Output"), h("pre", job.output)),
  ];
}

export async function jobs({ signal }) {
  const filter = select(
    [
      ["", "The latest 100"],
      ["errors", "With errors"],
    ],
    "",
    () => list.refresh(),
  );
  filter.ariaLabel = "Which jobs";
  const list = await live(signal, async (refresh) => {
    const found = (await get(`v1/jobs?limit=${filter.value ? 1000 : 100}`, signal)).filter((job) => !filter.value || job.error || job.last_retry);
    const cancel = (job) => action("Stop", () => post(path`v1/jobs/${job.id}/cancel`).then(refresh), [`Stop job ${job.id}?`, "It then counts as failed."]);
    const columns = [
      ["Job", (job) => `${job.id}`],
      ["Status", (job) => badge(job.status)],
      ["Work", (job) => [h("strong", capital(job.kind)), " ", job.subject]],
      ["Outcome", (job) => [outcome(job), !job.ended_at && cancellable.includes(job.kind) && cancel(job)]],
      ["Tasks", (job) => (job.ended_at ? count(job.tasks) : `${count(job.tasks_done)} of ${count(job.tasks)}`), "right"],
      ["Took", (job) => between(job.opened_at, job.ended_at ?? Date.now()), "right"],
      ["Started", (job) => ago(job.opened_at), "right"],
    ];
    return h(
      "section.card",
      found.length
        ? table(columns, found, (job) => job.id)
        : empty(filter.value ? "No recent job has had an error" : "No job has run yet", "Jobs start by themselves when data arrives."),
    );
  });
  const scrub = action("Check and repair", () => post("v1/jobs", { body: { kind: "scrub" } }).then(list.refresh), [
    "Check every stored file?",
    "All of the lake is read, and what is damaged is derived again where it can be. Lookups and deliveries go on.",
  ]);
  return [heading("Jobs", filter, scrub), list];
}
