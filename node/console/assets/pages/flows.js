import { get, path, post } from "../api.js";
import { h } from "../dom.js";
import { ago, capital, count, duration, plural, sentence } from "../format.js";
import { action, badge, empty, heading, live, table } from "../widgets.js";

const flowColumns = (notes) => [
  ["State", (f) => [badge(f.state), " ", f.late && badge("late"), f.lagging && badge("lagging")]],
  ["Lag", (f) => [f.lag_seconds === undefined ? h("span.muted", "unknown") : duration(f.lag_seconds), f.behind && `, ${count(f.behind)} behind`]],
  ["Last moved", (f) => ago(f.moved_at)],
  ["Notes", (f) => [f.error && h("div.prose.alarm", sentence(f.error)), notes(f), f.position && h("div.prose.muted", `Position: ${f.position}`)]],
];

const deadLetterActions = [
  ["replay", "The table's events are read again under today's model, and those that now fit are loaded."],
  ["dismiss", "They stay on record, and ask for no more attention."],
];

// Sources and replicas are one page with other words.
const flowPage =
  ({ title, url, owner, subject, notes, urlOf, again, none }) =>
  async ({ signal }) => {
    const list = await live(signal, async (refresh) => {
      const steer = (f, verb, confirmation) => action(capital(verb), () => post(urlOf(f, verb)).then(refresh), confirmation);
      const buttons = (f) =>
        h(
          "div.bar.end",
          f.error && f.state !== "paused" && action("Retry now", () => post(urlOf(f, "resume")).then(refresh)),
          steer(f, f.state === "paused" ? "resume" : "pause"),
          f.new_dead_letters > 0 &&
            deadLetterActions.map(([verb, consequence]) => steer(f, verb, [`${capital(verb)} the dead letters of ${f.table}?`, consequence])),
          again.suits(f) && steer(f, again.verb, [`${capital(again.verb)} ${f[subject.key]}?`, again.consequence]),
        );
      const columns = [[subject.title, (f) => h("strong", f[subject.key])], ...flowColumns(notes), ["Actions", buttons, "right"]];
      const groups = [...Map.groupBy(await get(url, signal), (f) => f[owner])];
      return groups.length
        ? groups.map(([name, flows]) =>
            h(
              "section.card",
              { "data-key": name },
              h("h2", name, h("span.count", flows[0].kind)),
              table(columns, flows, (f) => f[subject.key]),
            ),
          )
        : h("section.card", empty(...none));
    });
    return [heading(title), list];
  };

export const sources = flowPage({
  title: "Sources",
  url: "v1/sources",
  owner: "source",
  subject: { title: "Table", key: "table" },
  urlOf: (f, verb) => path`v1/sources/${f.table}/${verb}`,
  again: {
    verb: "backfill",
    suits: (f) => f.kind !== "webhook",
    consequence: "All of it is read from the source again. Rows that are the same change nothing.",
  },
  notes: (f) => [
    f.new_dead_letters > 0 && h("div", h("a", { href: "#/sql?table=system.dead_letters" }, plural(f.new_dead_letters, "dead letter"))),
    f.refused && h("div", h("a", { href: path`#/deliveries/${f.refused}` }, `Delivery ${f.refused} was rejected`)),
  ],
  none: ["No sources", "Declare a PostgreSQL database, Kafka, MongoDB, a Google Sheet or a webhook under `sources` in the model."],
});

export const replicas = flowPage({
  title: "Replicas",
  url: "v1/replicas",
  owner: "name",
  subject: { title: "Copy of", key: "of" },
  urlOf: (f, verb) => path`v1/replicas/${f.name}/${verb}?only=${f.of.split(" ").at(-1)}`,
  again: { verb: "resync", suits: () => true, consequence: "A new full copy is sent." },
  notes: ({ batches }) =>
    batches &&
    h(
      "details",
      h("summary", "Recent loads"),
      table(
        [
          ["Job", (b) => b.job],
          ["Status", (b) => badge(b.status)],
          ["Rows", (b) => count(b.rows ?? 0), "right"],
          ["Error", (b) => h("span.prose", b.error)],
        ],
        batches,
      ),
    ),
  none: ["No replicas", "Declare Iceberg, BigQuery, a webhook, Kafka, OpenSearch or S3 under `replicas` in the model."],
});
