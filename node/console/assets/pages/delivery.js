import { download, get, path, post } from "../api.js";
import { h, show, update } from "../dom.js";
import { between, bytes, capital, count, moment, plural, sentence } from "../format.js";
import { action, badge, card, facts, heading, live, problem, table } from "../widgets.js";

const BAD_ROWS = 50;
const steps = ["accepted", "committed", "served"];
const stepNames = ["Received and safe", "In the tables", "In the documents"];

const decisions = {
  held: [
    ["release", "Its rows are applied as they are."],
    ["discard", "It is rejected. Its files are kept."],
  ],
  rejected: [["retry", "Its files are read again, under today's model."]],
  served: [["revert", "Tables and documents become as if it had never come."]],
};

const meanings = {
  rejected: "Nothing of it was applied.",
  held: "It waits for a person, and blocks nothing.",
  checked: "The files are good. Nothing was applied, since this was only a check.",
  reverting: "It is being undone.",
  reverted: "It has been undone.",
};

function progress(d) {
  const reached = steps.indexOf(d.status);
  if (d.duplicate_of)
    return h("p", "It repeats ", h("a", { href: path`#/deliveries/${d.duplicate_of}` }, `delivery ${d.duplicate_of}`), ", and changed nothing.");
  if (d.status === "checked" && d.rows.bad > 0) return h("p.notice.warn", "Some rows are bad. Nothing was applied, since this was only a check.");
  if (reached < 0) return h("p", meanings[d.status]);
  return h(
    "ol.steps",
    stepNames.map((name, i) => h("li", { class: i <= reached && "reached", "aria-current": i === reached && "step" }, name)),
  );
}

function badRow({ detail, column, names, values, text }, explained) {
  const marked = (name) => name === column && "marked";
  const row =
    names?.length > 0 &&
    table(
      names.map((name, i) => [name, () => (marked(name) ? h("mark", values[i] || "(empty)") : values[i]), marked(name)]),
      [0],
    );
  return h("li", !explained && h("p", sentence(detail)), text ? h("pre", text) : row);
}

// Only an admin gets the values, and each reading is audited, so they are read once and not polled.
async function badRows(d, out, { signal, may }) {
  const [list, foot] = [h("ol.faults"), h("div.bar")];
  const load = async () => {
    const rows = await get(
      path`v1/deliveries/${d.id}/bad-rows` + (may("administer") ? "/values" : "") + path`?skip=${list.children.length}&limit=${BAD_ROWS}`,
      signal,
    );
    list.append(...rows.map((row) => badRow(row, row.detail === d.error?.detail)));
    show(foot, rows.length === BAD_ROWS && action("Show more", load));
  };
  await load();
  const tables = d.error || d.dry_run || !may("administer") ? [] : Object.keys(d.tables).filter((name) => d.tables[name].bad > 0);
  const corrections = tables.map((name) =>
    action(`Download ${name} rows`, () => download(`${name}_${d.id}.corrections.csv`, path`v1/deliveries/${d.id}/corrections/${name}`)),
  );
  const advice = tables.length > 0 && h("div.bar", corrections, h("span.muted", "Correct the file, leave its column _mends as it is, and deliver it."));
  const where = d.dry_run ? "would go to quarantine" : "in quarantine";
  show(out, list.firstChild && card(d.error ? "The first bad row" : `${plural(d.rows.bad, "row")} ${where}`, advice, list, foot));
}

function files(d, may) {
  const original = (file) => action("Download", () => download(file.name, path`v1/deliveries/${d.id}/files/${d.files.indexOf(file) + 1}`));
  const columns = [
    ["File", (f) => [f.name, f.undeclared && h("div.muted.prose", `Not in the model: ${f.undeclared.join(", ")}`)]],
    ["Table", (f) => f.table],
    ["Rows", (f) => count(f.rows), "right"],
    ["Size", (f) => bytes(f.bytes), "right"],
  ];
  const received = d.unwrapped ? [columns[0], columns[3]] : columns;
  const inside = d.unwrapped && card("Read from them", table(columns.slice(0, 3), d.unwrapped));
  return [card("Files", table(may("administer") ? [...received, ["As received", original, "right"]] : received, d.files)), inside];
}

function effects({ tables, rows, status }) {
  const kinds = Object.keys(rows).map((kind) => [capital(kind), ([, counts]) => (counts[kind] ? count(counts[kind]) : h("span.muted", "0")), "right"]);
  return tables && status !== "rejected" && card("Rows", table([["Table", ([name]) => name], ...kinds], Object.entries(tables)));
}

export async function delivery(id, visit) {
  const { signal, may } = visit;
  const [bad, details] = [h("div"), h("div.stack")];
  let examined;
  const summary = await live(signal, async (refresh) => {
    const d = await get(path`v1/deliveries/${id}`, signal);
    const version = d.status + d.settled_at;
    if (examined !== version) {
      examined = version;
      show(bad);
      if (d.rows.bad > 0 || d.error?.line) badRows(d, bad, visit).catch((error) => show(bad, problem(error)));
      if (["accepted", "committed", "reverting"].includes(d.status))
        get(path`v1/deliveries/${id}?wait=true`, signal)
          .then(refresh)
          .catch(() => {}); // the poll reports errors
    }
    const decide = ([verb, consequence]) =>
      action(capital(verb), () => post(path`v1/deliveries/${id}/${verb}`).then(refresh), [`${capital(verb)} delivery ${id}?`, consequence]);
    update(details, effects(d), files(d, may));
    return [
      heading(`Delivery ${id}`, badge(d.status), h("div.bar", may("administer") && !d.dry_run && decisions[d.status]?.map(decide))),
      h(
        "section.card",
        d.error && h("p.notice", { class: d.status === "held" ? "warn" : "bad" }, sentence(d.error.detail)),
        progress(d),
        facts([["From", d.sender ?? d.source ?? d.by], ["Received", moment(d.accepted_at)], d.settled_at && ["Took", between(d.accepted_at, d.settled_at)]]),
      ),
    ];
  });
  return [h("a.back", { href: "#/deliveries" }, "Deliveries"), summary, bad, details];
}
