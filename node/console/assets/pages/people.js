// A person's key may be PII, so it goes only in the bodies of requests, and never in the address.

import { download, get, parseExactly, path, post, request } from "../api.js";
import { h, show } from "../dom.js";
import { ago, capital, count, label, moment, plural, sentence, value } from "../format.js";
import { action, badge, card, empty, facts, field, form, heading, live, pagedTable, problem, select, table } from "../widgets.js";

const deliveryLink = (id) => h("a", { href: path`#/deliveries/${id}` }, id);

const fileColumns = [
  ["Delivery", (file) => deliveryLink(file.id)],
  ["File", (file) => [file.file, file.removed && h("div.muted", "Removed")]],
  ["From", (file) => file.from],
  ["Received", (file) => moment(file.accepted_at), "right"],
];

const readColumns = [
  ["When", (read) => moment(read.at)],
  ["Who", (read) => `${read.who} (${read.role})`],
  ["What", (read) => `${capital(read.action)} ${read.object}`],
  ["About them", (read) => (read.certain ? "Yes" : "Possibly, among many")],
];

function rows(held) {
  const columns = [
    ["Delivery", (row) => deliveryLink(row.delivery)],
    ...held.columns.map((name) => [label(name), (row) => value(row.values[name])]),
    ["Other values", (row) => value(row.undeclared)],
  ];
  return card(
    label(held.table),
    held.current.length > 0 ? pagedTable(columns, held.current) : h("p.muted", "None of its rows is theirs now."),
    h("details", h("summary", `${plural(held.received.length, "version")} received`), pagedTable(columns, held.received)),
  );
}

function wouldGo(preview) {
  const goes = (t) => (t.rows_go ? "The rows, since their key is personal data" : [...(t.columns ?? []), "undeclared values"].join(", "));
  const columns = [
    ["Table", (t) => t.table],
    ["What goes", goes],
    ["Versions of rows", (t) => count(t.rows), "right"],
  ];
  return [
    preview.tables.length > 0 ? table(columns, preview.tables) : h("p", "No table has a row of theirs. Check the key's spelling and letter case."),
    preview.files.length > 0 && [h("p", "These files would be redacted, or else removed."), pagedTable(fileColumns, preview.files)],
  ];
}

/** Draws one person. Whatever is done here is done to the key that was looked up, and not to what the form has by then. */
function person(held, keys, lookUp) {
  const call = (verb) => path`v1/subjects/${held.subject}/${verb}`;
  const [reason, erasing] = [h("input", { name: "reason", autocomplete: "off", placeholder: "Such as the request's number" }), h("div.stack")];
  const withReason = (verb) => post(call(verb), { body: { keys, reason: reason.value } });
  const erase = async () => {
    location.hash = path`#/people/receipts/${(await withReason("erase")).id}`;
  };
  const preview = async () => {
    const confirmation = [`Erase ${held.subject} ${held.key}?`, "This cannot be undone. Their policies, claims and amounts stay."];
    show(erasing, wouldGo(await post(call("preview"), { body: { keys } })), h("div.bar", action("Erase", erase, confirmation)));
  };
  const save = action("Save as a page to send", () => download("your-data.html", `${call("show")}?html=true`, { method: "POST", body: { keys } }));
  const choices = held.hold
    ? action("Lift the hold", () => withReason("release").then(lookUp))
    : [action("Place a hold", () => withReason("hold").then(lookUp)), action("See what erasing would take", preview)];
  return [
    card(
      `${label(held.subject)} ${held.key}`,
      held.erased && h("p.notice", "They have been erased."),
      held.hold && h("p.notice", `They are under a hold by ${held.hold.by}: ${held.hold.reason}`),
      held.tables.length === 0 && h("p", "No table has a row of theirs."),
      h("div.bar", field("Reason", reason), choices, save),
      erasing,
    ),
    held.tables.map(rows),
    held.deliveries.length > 0 && card("Where it came from", pagedTable(fileColumns, held.deliveries)),
    held.reads.length > 0 && card("Who has read it", pagedTable(readColumns, held.reads.toReversed())),
  ];
}

function finder(model, subject, signal) {
  const root = model.tables.find((t) => t.name.toLowerCase() === subject.root.table.toLowerCase());
  const inputs = root.key.map((_, i) => h("input", { name: "key", type: "search", autocomplete: "off", required: true, autofocus: i === 0 }));
  const result = h("div.stack");
  let latest = 0;
  const lookUp = async (keys) => {
    const turn = ++latest;
    show(result, h("p.muted", { role: "status" }, "Reading their history…"));
    const drawn = await request(path`v1/subjects/${subject.name}/show`, { method: "POST", body: { keys }, signal })
      .then(async (response) => person(parseExactly(await response.text()), keys, () => lookUp(keys)))
      .catch(problem);
    if (turn === latest) show(result, drawn);
  };
  const subjects = select(
    model.subjects.map((s) => [s.name, label(s.name)]),
    subject.name,
    () => {
      location.hash = path`#/people/find/${subjects.value}`;
    },
  );
  const controls = [
    model.subjects.length > 1 && field("Subject", subjects),
    inputs.map((input, i) => field(label(root.key[i]), input)),
    h("button.primary", "Show what is held"),
  ];
  return [
    h(
      "section.card",
      form(() => lookUp([inputs.map((input) => input.value)]), controls),
    ),
    result,
  ];
}

const receiptColumns = [
  ["Erasure", (r) => h("a", { href: path`#/people/receipts/${r.id}` }, `Erasure ${r.id}`)],
  ["Status", (r) => badge(r.status)],
  ["Reason", (r) => h("span.prose", sentence(r.reason))],
  ["People", (r) => count(r.people), "right"],
  ["Asked", (r) => [ago(r.asked_at), ` by ${r.by}`], "right"],
];

const holdColumns = [
  ["Person", (hold) => `${label(hold.subject)} ${hold.key}`],
  ["Reason", (hold) => h("span.prose", hold.reason)],
  ["Since", (hold) => [moment(hold.at), ` by ${hold.by}`], "right"],
];

const placeColumns = [
  ["Place", (place) => capital(place.place)],
  ["Status", (place) => badge(place.status)],
  ["Detail", (place) => place.detail && h("span.prose", sentence(place.detail))],
];

async function receipt(id, signal) {
  const drawn = await live(signal, async () => {
    const r = await get(path`v1/erasures/${id}`, signal);
    const about = [
      ["Status", badge(r.status)],
      ["People", `${count(r.people)} of subject ${r.subject}`],
      ["Reason", r.reason],
      ["Asked", [moment(r.asked_at), ` by ${r.by}`]],
      r.ended_at && ["Ended", moment(r.ended_at)],
    ];
    return [
      h("section.card", facts(about)),
      card(
        "Places",
        table(placeColumns, r.places, (place) => place.place),
      ),
    ];
  });
  return [heading(`Erasure ${id}`), drawn];
}

export async function people({ args: [part, name], signal }) {
  if (part === "receipts") return receipt(name, signal);
  const model = await get("v1/model", signal);
  const subject = model.subjects?.find((s) => s.name === name) ?? model.subjects?.[0];
  const receipts = await live(signal, async () => {
    const all = await get("v1/erasures", signal);
    return (
      all.length > 0 &&
      card(
        "Erasures",
        table(receiptColumns, all, (r) => r.id),
      )
    );
  });
  // Each listing of the holds is audited, so they are not drawn again every few seconds.
  const holds = h("div");
  const listHolds = async () => {
    const all = await get("v1/holds", signal);
    show(holds, all.length > 0 ? pagedTable(holdColumns, all) : h("p.muted", "Nobody is under a hold."));
  };
  return [
    heading("People"),
    subject ? finder(model, subject, signal) : h("section.card", empty("No subjects", "Say whose a row is under `subjects` in the model.")),
    receipts,
    card("Legal holds", holds, h("div.bar", action("List the holds", listHolds))),
  ];
}
