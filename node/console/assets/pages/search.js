import { get, getExactly, path, request } from "../api.js";
import { h, show } from "../dom.js";
import { folded, label } from "../format.js";
import { isNested, Shape } from "../parts.js";
import { action, empty, field, form, heading, problem, select, table } from "../widgets.js";
import { dossier } from "./dossier.js";

const MOST_COLUMNS = 7;

// A search may be PII, so it is kept here for the Back button, and not in the browser's history.
const lastAsked = new Map();

const partsOf = (entry, key) => (entry.key.length > 1 ? key.split("/").map(decodeURIComponent) : [key]);

const linkTo = (entry, parts) => path`#/documents/${entry.name}/${parts}`;

// The document's first columns, and the fields that it is found by, so that a caller can be told from a namesake.
function summaryOf(entry, asked = {}) {
  const searched = Object.keys(asked).map((name) => entry.find_paths[name.split(".")[0]]);
  const own = entry.columns.map(({ name }) => name).filter((name) => !name.includes(".") && !entry.key.includes(name));
  return [...new Set([...searched, ...(entry.find ?? []).map((name) => entry.find_paths[name]), ...own])].slice(0, Math.max(MOST_COLUMNS, searched.length));
}

const valuesAt = (v, [name, ...rest]) => (name === undefined || !isNested(v) ? [v] : [v].flat().flatMap((object) => valuesAt(object[name], rest)));

// The node has decided which documents match. This only picks the values to show first.
function matches(entry, asked, place, v) {
  const [name, text] = [Object.keys(entry.find_paths).find((field) => entry.find_paths[field] === place), String(v?.rawJSON ?? v ?? "")];
  const [start, from, before] = [asked[name], asked[`${name}.from`], asked[`${name}.before`]];
  if (v == null || !(start || from || before)) return false;
  const isBelow = (bound) => (JSON.isRawJSON(v) ? Number(text) < Number(bound) : text < bound);
  return (!start || folded(text).startsWith(folded(start))) && (!from || !isBelow(from)) && (!before || isBelow(before));
}

function results(entry, shape, asked, found) {
  const cell = (place) => (row) => {
    const { true: hits = [], false: others = [] } = Object.groupBy(new Set(valuesAt(row.document, place.split("."))), (v) => matches(entry, asked, place, v));
    const values = [...hits.map((v) => h("strong", shape.value(place, v))), ...others.slice(0, 4).map((v) => shape.value(place, v))];
    return values.slice(0, 3).map((shown, i) => [i > 0 && ", ", shown, i === 2 && values.length > 3 && " …"]);
  };
  const columns = summaryOf(entry, asked).map((place) => [label(place.split(".").at(-1)), cell(place)]);
  return table(
    [[entry.key.map(label).join(" / "), ({ key }) => h("a", { href: linkTo(entry, partsOf(entry, key)) }, partsOf(entry, key).join(" / "))], ...columns],
    found,
  );
}

async function find(entry, shape, asked, out, signal) {
  const found = [];
  const next = async (cursor) => {
    const parameters = new URLSearchParams({ ...asked, cursor, fields: summaryOf(entry, asked) });
    const page = await getExactly(`${path`v1/documents/${entry.name}`}?${parameters}`, signal);
    signal.throwIfAborted();
    found.push(...page.documents);
    if (page.next && !page.documents.length) return next(page.next);
    const more =
      page.next &&
      h(
        "div.bar",
        action("Show more", () => next(page.next)),
      );
    show(
      out,
      h(
        "section.card",
        found.length ? [results(entry, shape, asked, found), more] : empty("Nothing matches", "A field matches by its first letters, in any case. Try fewer."),
      ),
    );
  };
  await next("");
}

async function lookUp(entry, parts, out, signal) {
  try {
    await request(path`v1/documents/${entry.name}/${parts}?fields=${summaryOf(entry).at(-1) ?? ""}`, { signal });
    location.hash = linkTo(entry, parts);
  } catch (error) {
    if (error.status !== 404) throw error;
    const past = h("a", { href: linkTo(entry, parts) }, "See whether one was removed");
    const none = empty(`No ${entry.name} has that key`, "It must be whole, in the right letter case, and one that your role may see. ", past);
    show(out, h("section.card", none));
  }
}

function search(entry, entries, { signal, may }) {
  const [shape, out] = [new Shape(entry, may("pii")), h("div", { "aria-live": "polite" })];
  const input = (name, attributes) => h("input", { name, type: "search", autocomplete: "off", value: lastAsked.get(entry.name)?.[name], ...attributes });
  const keys = entry.key.map((_, i) => input("key", { autofocus: i === 0, required: true }));
  const fields = (entry.find ?? []).flatMap((name) => {
    const place = entry.find_paths[name];
    if (shape.hidden.has(place)) return input(name, { disabled: true, placeholder: "Masked for your role" });
    const { type } = shape.columns.get(place);
    const bounds = /^(date|bigint|decimal|double|timestamp)/.test(type) ? ["from", "before"] : [];
    return [input(name), ...bounds.map((bound) => input(`${name}.${bound}`, type === "date" && { type: "date" }))];
  });
  // Each question ends the one before, whose answer might come later than its own.
  let asking = new AbortController();
  const ask = (question) => {
    asking.abort();
    asking = new AbortController();
    const own = AbortSignal.any([signal, asking.signal]);
    question(own)?.catch((error) => own.aborted || show(out, problem(error)));
  };
  const findWith = (own) => {
    const asked = Object.fromEntries(fields.map((f) => [f.name, f.value.trim()]).filter(([, text]) => text));
    lastAsked.set(entry.name, asked);
    if (Object.keys(asked).length) return find(entry, shape, asked, out, own);
    show(
      out,
      fields.length
        ? empty(`Find a ${entry.name}`, "Give its whole key, or the first letters of any field.")
        : empty(`Open a ${entry.name}`, "To search by other fields, list them under `find` in the model."),
    );
  };
  const findNow = () => ask(findWith);
  findNow();
  const typedKey = () => keys.map((key) => key.value.trim());
  const openNow = () => ask((own) => lookUp(entry, typedKey(), out, own));
  const keyFields = keys.map((key, i) => field(label(entry.key[i]), key));
  const kinds = select(
    entries.map(({ name }) => [name, label(name)]),
    entry.name,
    () => location.assign(path`#/documents/${kinds.value}`),
  );
  kinds.ariaLabel = "Kind of document";
  return [
    heading("Documents", entries.length > 1 && kinds),
    h(
      "section.card.search",
      form(openNow, keyFields, h("button.primary", "Open")),
      fields.length > 0 &&
        form(
          findNow,
          fields.map((f) => field(label(f.name), f)),
          h("button", "Search"),
        ),
    ),
    out,
  ];
}

export async function documents(visit) {
  const [name, ...key] = visit.args;
  const entries = (await get("v1/dictionary", visit.signal)).filter(({ kind }) => kind === "document");
  const entry = name ? entries.find((e) => e.name === name) : entries[0];
  if (!entry)
    return [
      heading("Documents"),
      empty(
        name ? "Your role may read no such document" : "No documents yet",
        "They are declared under `documents` in the model, and a role lists those that it reads.",
      ),
    ];
  return key.length ? dossier(entry, key, visit) : search(entry, entries, visit);
}
