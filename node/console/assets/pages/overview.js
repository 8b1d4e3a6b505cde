import { get, path } from "../api.js";
import { barChart } from "../chart.js";
import { h } from "../dom.js";
import { ago, bytes, count, duration, plural, sentence } from "../format.js";
import { badge, card, empty, heading, live, select, table } from "../widgets.js";

// A remedy that names one of these commands has a page that shows the same.
const remedies = [
  [/`dossier deliveries (?:show|bad-rows) (\d+)/, (id) => `#/deliveries/${id}`],
  [/`dossier deliveries --status (\w+)/, (status) => `#/deliveries?status=${status}`],
  [/`dossier (jobs|sources|replicas|views)/, (page) => `#/${page}`],
  [/`dossier (checks)/, () => "#/views"],
  [/`dossier (scrub)/, () => "#/jobs"],
];

function attentionItem(text) {
  const [pattern, link] = remedies.find(([pattern]) => pattern.test(text)) ?? [];
  return h("li", { "data-key": text.replaceAll(/\d/g, "") }, sentence(text), link && [" ", h("a", { href: link(text.match(pattern)[1]) }, "Open")]);
}

function verdict({ healthy, attention, nodes, failure_tolerance: spare }) {
  if (!attention.length) {
    const margin = nodes.length > 1 ? `The cluster can lose ${plural(spare, "node")} and go on.` : "This is a single node.";
    return h("section.verdict.good", h("h2", "All is well"), h("p", `Nothing needs a person. ${margin}`));
  }
  const title = `${plural(attention.length, "thing needs", "things need")} a person`;
  return h("section.verdict", { class: healthy ? "warn" : "bad" }, h("h2", healthy ? title : `Not healthy: ${title}`), h("ul", attention.map(attentionItem)));
}

const figure = (name, shown, note) => h("div.card.figure", h("span.muted", name), h("strong", shown), h("span.muted", note));

const sum = (list, of) => list.reduce((total, item) => total + of(item), 0);

function figures({ tables, backlog, documents }) {
  const behind = documents.filter((d) => !d.current || !d.built).map((d) => d.name);
  return h(
    "div.figures",
    figure("Rows", count(sum(tables, (t) => t.rows)), `${plural(tables.length, "table")}, ${bytes(sum(tables, (t) => t.bytes))}`),
    figure(
      "Documents",
      documents.length ? (behind.length ? "Building" : "Current") : "None",
      (behind.length ? behind : documents.map((d) => d.name)).join(", "),
    ),
    figure(
      "Waiting deliveries",
      count(backlog.deliveries),
      backlog.deliveries ? `the oldest for ${duration(backlog.oldest_seconds)}` : `${count(backlog.held)} held`,
    ),
    figure("Running jobs", count(backlog.jobs), plural(backlog.tasks, "task")),
  );
}

function nodeTile(node) {
  const { free_bytes: free, total_bytes: total } = node.disk;
  const heard = node.state === "unreachable" || node.state === "stopped";
  return h(
    "div.node",
    h("div.bar", h("strong", node.host), badge(node.role), badge(node.state)),
    h("span.muted", [node.id, node.version].filter(Boolean).join(" · ")),
    total > 0 && h("meter", { value: 1 - free / total, high: 0.85, optimum: 0, "aria-label": "Disk in use" }),
    h("span.muted", heard ? ["Last heard ", ago(node.last_contact)] : `${bytes(free)} free · ${plural(node.tasks, "task")}`),
  );
}

function racks({ nodes, lake, store }) {
  const byRack = [...Map.groupBy(nodes, (node) => node.rack)].sort(([a], [b]) => a.localeCompare(b));
  const storage = (name, { ok, location }) => h("p.storage", badge(ok ? "up" : "failing"), h("strong", name), h("span.muted", location));
  return card(
    "Nodes",
    h(
      "div.racks",
      byRack.map(([rack, members]) => h("div.rack", h("h3", rack ? `Rack ${rack}` : "No rack"), members.map(nodeTile))),
    ),
    storage("Lake", lake),
    storage("Store", store),
  );
}

function freshness({ tables, senders }) {
  const tableColumns = [
    ["Table", (t) => h("a", { href: path`#/catalog/table/${t.name}` }, t.name)],
    ["Rows", (t) => count(t.rows), "right"],
    ["Last delivery", (t) => ago(t.updated_at), "right"],
  ];
  const senderColumns = [
    ["Sender", (s) => h("a", { href: path`#/senders/${s.name}` }, s.name)],
    ["Expected", (s) => s.expect_every_seconds && [badge(s.late ? "late" : "on time"), ` every ${duration(s.expect_every_seconds)}`]],
    ["Last delivery", (s) => ago(s.delivered_at), "right"],
  ];
  return h(
    "div.pair",
    card(
      "Tables",
      tables.length
        ? table(tableColumns, tables)
        : empty("There is no model yet", "Propose one with `dossier init FOLDER`, and apply it with `dossier apply`."),
    ),
    card(
      "Senders",
      senders.length
        ? table(senderColumns, senders)
        : empty("No senders", "Declare insurers and brokers under `senders` in the model, to see when each last delivered."),
    ),
  );
}

function charts(minutes, span) {
  const rows = { combine: (group) => sum(group, (m) => m.rows), describe: (n) => `${plural(n, "row")} in ${span === 1 ? "a minute" : `${span} minutes`}` };
  const waiting = { combine: (group) => Math.max(...group.map((m) => m.backlog)), describe: (n) => `${plural(n, "delivery", "deliveries")} waiting` };
  return h("div.pair", card("Throughput", barChart(minutes, span, rows)), card("Backlog", barChart(minutes, span, waiting)));
}

export async function overview({ signal }) {
  const span = select(
    [
      ["1", "Last hour"],
      ["24", "Last 24 hours"],
    ],
    "1",
    () => view.refresh(),
  );
  span.ariaLabel = "The charts' period";
  const view = await live(signal, async () => {
    const [health, minutes] = await Promise.all([get("v1/admin/health", signal), get("v1/admin/activity", signal)]);
    return [verdict(health), figures(health), charts(minutes, Number(span.value)), racks(health), freshness(health)];
  });
  return [heading("Overview", span), view];
}
