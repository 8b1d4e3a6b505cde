import { get, path } from "../api.js";
import { h } from "../dom.js";
import { ago, capital, count, sentence } from "../format.js";
import { badge, empty, heading, live, select, table } from "../widgets.js";
import { delivery } from "./delivery.js";
import { uploader } from "./upload.js";

const PAGE = 50;
const statuses = ["held", "rejected", "accepted", "served", "duplicate", "reverted"];

const OPEN = "open";

function outcome({ error, rows, quarantine, duplicate_of: original }) {
  if (error) return h("span.prose", sentence(error.detail));
  if (original) return `Repeats delivery ${original}`;
  const { open, corrected, dismissed } = quarantine ?? {};
  const counted = Object.entries(quarantine ? { ...rows, bad: open, corrected, dismissed } : rows).filter(([, n]) => n > 0);
  return counted.map(([kind, n], i) => [i > 0 && ", ", h(kind === "bad" && open ? "strong.alarm" : "span", `${count(n)} ${kind}`)]);
}

const columns = [
  ["Delivery", (d) => h("a", { href: path`#/deliveries/${d.id}` }, `No. ${d.id}`)],
  ["Status", (d) => badge(d.status)],
  ["Files", ({ files }) => [files[0]?.name, files.length > 1 && h("span.muted", ` and ${count(files.length - 1)} more`)]],
  ["Rows", outcome],
  ["From", (d) => d.sender ?? d.source ?? d.by],
  ["Received", (d) => ago(d.accepted_at), "right"],
];

export async function deliveries(visit) {
  if (visit.args[0]) return delivery(visit.args[0], visit);
  const { query, signal } = visit;
  const [status, before] = [query.get("status") ?? "", query.get("before") ?? ""];
  const filter = select([["", "Any status"], [OPEN, "With bad rows still open"], ...statuses.map((s) => [s, capital(s)])], status, () =>
    location.assign(path`#/deliveries?status=${filter.value}`),
  );
  filter.ariaLabel = "Status";
  const draw = async () => {
    const chosen = status === OPEN ? { open_rows: true } : { status };
    const list = await get(`v1/deliveries?${new URLSearchParams({ ...chosen, before, limit: PAGE })}`, signal);
    const older = list.length === PAGE && h("a", { href: path`#/deliveries?status=${status}&before=${list.at(-1).id}` }, "Older");
    const none =
      status || before
        ? empty("None here", "Choose another status to see the rest.")
        : empty("Nothing has been delivered yet", "Drop a file above, or run `dossier load FOLDER`.");
    return h(
      "section.card",
      list.length ? table(columns, list, (d) => d.id) : none,
      (before || older) && h("div.bar", before && h("a", { href: path`#/deliveries?status=${status}` }, "Newest"), older),
    );
  };
  const [tables, list] = await Promise.all([get("v1/tables", signal), live(signal, draw)]);
  return [heading("Deliveries", filter), uploader({ title: "Drop files here to deliver them together", tables }, signal), list];
}
