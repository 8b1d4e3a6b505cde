import { download, get, getExactly, path, post } from "../api.js";
import { h, show, update } from "../dom.js";
import { between, bytes, capital, count, moment, plural, sentence, value } from "../format.js";
import { action, badge, card, facts, heading, live, problem, table } from "../widgets.js";
import { uploader } from "./upload.js";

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

const linksTo = (ids) => ids.map((id, i) => [i > 0 && ", ", h("a", { href: path`#/deliveries/${id}` }, `delivery ${id}`)]);

const wouldBe = { held: "would be held", rejected: "would be rejected" };

function progress(d) {
  const reached = steps.indexOf(d.status);
  if (d.duplicate_of) return h("p", "It repeats ", linksTo([d.duplicate_of]), ", and changed nothing.");
  if (d.dry_run && wouldBe[d.status]) return h("p", `This was only a check, so nothing was applied and nothing waits. If delivered, it ${wouldBe[d.status]}.`);
  if (d.status === "checked" && d.rows.bad > 0) return h("p.notice.warn", "Some rows are bad. Nothing was applied, since this was only a check.");
  if (reached < 0) return h("p", meanings[d.status]);
  return h(
    "ol.steps",
    stepNames.map((name, i) => h("li", { class: i <= reached && "reached", "aria-current": i === reached && "step" }, name)),
  );
}

function badRow({ detail, column, names, values, text, status, corrected_by: by }, explained) {
  if (status && status !== "open") return h("li", h("p.muted", by ? ["Corrected by ", linksTo([by])] : capital(status), ": ", sentence(detail)));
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
async function badRows(d, out, visit) {
  const { signal, may } = visit;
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
  const where = d.dry_run ? "would go to quarantine" : d.quarantine?.open ? "in quarantine" : "had been set aside";
  show(out, list.firstChild && card(d.error ? "The first bad row" : `${plural(d.rows.bad, "row")} ${where}`, remedy(d, visit), list, foot));
}

function remedy(d, { signal, may }) {
  const { open, corrected, dismissed, corrected_by: correctors, dismissed_by: person } = d.quarantine ?? {};
  const account = h(
    "p",
    open ? `${count(open)} still open. ` : d.quarantine && "None is open. ",
    corrected > 0 && [`${count(corrected)} corrected by `, linksTo(correctors), ". "],
    dismissed > 0 && `${count(dismissed)} dismissed by ${person}.`,
  );
  if (!open) return d.quarantine && account;
  const sender = may("administer") ? d.sender : undefined;
  const zone = uploader({ title: "Drop the corrected file here", sender, stays: true }, signal);
  if (!may("administer")) return [account, zone];
  const downloads = Object.keys(d.tables)
    .filter((name) => d.tables[name].bad > 0)
    .map((name) => action(`Download ${name} rows`, () => download(`${name}_${d.id}.corrections.csv`, path`v1/deliveries/${d.id}/corrections/${name}`)));
  const dismiss = action("Dismiss", () => post(path`v1/deliveries/${d.id}/dismiss`), [
    `Dismiss ${plural(open, "open row")}?`,
    "They are not loaded, and ask for no more attention.",
  ]);
  return [account, h("div.bar", downloads, dismiss, h("span.muted", "Correct the file, and leave its column _mends as it is.")), zone];
}

async function preview(d, out, signal) {
  const tables = await getExactly(path`v1/deliveries/${d.id}/preview`, signal);
  const rowsOf = ({ columns, rows }) =>
    table(
      columns.map((name, i) => [name, (row) => value(row[i])]),
      rows,
    );
  show(
    out,
    tables.map((one) => card(`The first rows for ${one.table}, from ${one.file}`, one.rows.length ? rowsOf(one) : h("p.muted", "None"))),
  );
}

function files(d, may) {
  const original = (file) => {
    const save = (name) => () => download(name, path`v1/deliveries/${d.id}/files/${d.files.indexOf(file) + 1}`);
    if (!file.removed) return action("Download", save(file.name));
    return [h("div.muted.prose", sentence(`removed, since ${file.removed}`)), file.redacted && action("Download without them", save(`redacted-${file.name}`))];
  };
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
  const [bad, details, rows] = [h("div"), h("div.stack"), h("div.stack")];
  let examined;
  const summary = await live(signal, async (refresh) => {
    const d = await get(path`v1/deliveries/${id}`, signal);
    const version = JSON.stringify([d.status, d.settled_at, d.quarantine]);
    if (examined !== version) {
      examined = version;
      show(bad);
      if (d.rows.bad > 0 || d.error?.line) badRows(d, bad, visit).catch((error) => show(bad, problem(error)));
      if (d.status === "checked" && may("administer")) preview(d, rows, signal).catch((error) => show(rows, problem(error)));
      if (["accepted", "committed", "reverting"].includes(d.status))
        get(path`v1/deliveries/${id}?wait=true`, signal)
          .then(refresh)
          .catch(() => {}); // the poll reports errors
    }
    const decide = ([verb, consequence]) =>
      action(capital(verb), () => post(path`v1/deliveries/${id}/${verb}`).then(refresh), [`${capital(verb)} delivery ${id}?`, consequence]);
    update(details, effects(d), files(d, may));
    return [
      heading(
        `${d.dry_run ? "Check" : "Delivery"} ${id}`,
        badge((d.dry_run && wouldBe[d.status]) || d.status),
        h("div.bar", may("administer") && !d.dry_run && decisions[d.status]?.map(decide)),
      ),
      h(
        "section.card",
        d.error && h("p.notice", { class: d.status === "held" ? "warn" : "bad" }, sentence(d.error.detail)),
        progress(d),
        facts([
          ["From", d.sender ?? d.source ?? d.by],
          ["Received", moment(d.accepted_at)],
          d.retried_at && ["Retried", moment(d.retried_at)],
          d.settled_at && d.status !== "reverted" && ["Took", between(d.retried_at ?? d.accepted_at, d.settled_at)],
          d.status === "reverted" && ["Reverted", [moment(d.reverted_at ?? d.settled_at), d.reverted_by && ` by ${d.reverted_by}`]],
          d.corrects && ["Corrects rows of", linksTo(d.corrects)],
        ]),
      ),
    ];
  });
  return [h("a.back", { href: "#/deliveries" }, "Deliveries"), summary, bad, rows, details];
}
