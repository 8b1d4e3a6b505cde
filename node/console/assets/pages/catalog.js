import { get, path } from "../api.js";
import { h, show } from "../dom.js";
import { capital, count, folded } from "../format.js";
import { graph } from "../graph.js";
import { badge, card, empty, heading, table } from "../widgets.js";

const linkTo = ({ kind, name }, column) => path`#/catalog/${kind}/${name}` + (column ? path`?column=${column}` : "");

// A table and a document may have one name, so the walk goes by kind too.
function around(edges, id) {
  const walk = (near, far) => {
    const [leaving, reached] = [Map.groupBy(edges, (edge) => edge[near].id), new Set([id])];
    for (const at of reached) for (const edge of leaving.get(at) ?? []) reached.add(edge[far].id);
    return [...reached].flatMap((at) => leaving.get(at) ?? []);
  };
  return [...walk(0, 1), ...walk(1, 0)];
}

function lineage(edges, entry, column) {
  const idOf = (point, part) => JSON.stringify([point.kind, point.name, column ? part : ""]);
  const chosen = entry && idOf(entry, column);
  const node = (point) => {
    const [id, part] = [idOf(point, point.column), column && point.column];
    const href = ["table", "view", "document"].includes(point.kind) && linkTo(point, part);
    return {
      id,
      href,
      kind: point.kind,
      chosen: id === chosen,
      note: point.kind + (part && point.pii ? " · PII" : ""),
      title: part ? `${point.name}.${part}` : point.name,
    };
  };
  const all = edges.map(({ from, to }) => [node(from), node(to)]);
  const shown = entry ? around(all, chosen) : all;
  return shown.length ? graph(shown) : empty("No lineage", "Nothing that your role may read leads to it or comes from it.");
}

function described(entry, edges, column) {
  const name = (c) => h("a", { href: linkTo(entry, c.name), "aria-current": c.name === column && "true" }, c.name);
  const columns = [
    ["Column", (c) => [name(c), " ", entry.key?.includes(c.name) && badge("key"), c.pii && badge("PII")]],
    ["Type", (c) => h("code", c.type)],
    ["Description", (c) => c.description && h("span.prose", c.description)],
  ];
  const use =
    entry.kind === "document"
      ? h("a", { href: path`#/documents/${entry.name}` }, "Search these")
      : h("a", { href: path`#/sql?table=${entry.name}` }, "Query it");
  return [
    h("a.back", { href: "#/catalog" }, "Catalog"),
    heading(entry.name, badge([entry.layer, entry.kind].filter(Boolean).join(" ")), use),
    entry.description && h("p", entry.description),
    card(
      column ? `Lineage of ${column}` : "Lineage",
      lineage(edges, entry, column),
      column ? h("a", { href: linkTo(entry) }, `Show all of ${entry.name}`) : h("p.muted", "Choose a column below to follow it alone."),
    ),
    card("Columns", table(columns, entry.columns)),
  ];
}

// So "paid to date" finds paid_to_date and PaidToDate.
const inWords = (text) => folded(text).replaceAll(/[^\p{L}\p{N}]/gu, "");

function dictionary(entries) {
  const found = h("div");
  const draw = (text) => {
    const has = ({ name, description }) => inWords(`${name} ${description ?? ""}`).includes(text);
    const matching = (e) => (text ? e.columns.filter(has) : []);
    const columns = [
      ["Name", (e) => h("a", { href: linkTo(e) }, e.name)],
      ["Kind", (e) => capital([e.layer, e.kind].filter(Boolean).join(" "))],
      ["Columns", (e) => [count(e.columns.length), " ", e.columns.some((c) => c.pii) && badge("PII")]],
      ["Description", (e) => [e.description && h("span.prose", e.description), matching(e).map((c) => h("div", h("a", { href: linkTo(e, c.name) }, c.name)))]],
    ];
    const rows = entries.filter((e) => has(e) || matching(e).length);
    show(found, rows.length ? table(columns, rows) : empty("Nothing matches", "Names and descriptions are searched, of columns too."));
  };
  draw("");
  const oninput = ({ target }) => draw(inWords(target.value));
  return h(
    "section.card",
    h("input.filter", { type: "search", placeholder: "Filter tables and columns", "aria-label": "Filter tables and columns", oninput }),
    found,
  );
}

export async function catalog({ args: [kind, name], query, signal }) {
  const [entries, edges] = await Promise.all([get("v1/dictionary", signal), kind && get("v1/lineage", signal)]);
  if (!entries.length)
    return [heading("Catalog"), empty("There is no model yet", "Propose one with `dossier init FOLDER`, and apply it with `dossier apply`.")];
  if (name) {
    const entry = entries.find((e) => e.kind === kind && e.name === name);
    if (!entry) throw new Error(`your role may read no ${kind} named ${name}`);
    return described(entry, edges, query.get("column"));
  }
  const tab = (title, href, current) => h("a", { href, "aria-current": current && "page" }, title);
  const tabs = h("nav.tabs", { "aria-label": "Catalog" }, tab("Dictionary", "#/catalog", !kind), tab("Lineage", "#/catalog/lineage", !!kind));
  const order = ["document", "view", "table"];
  return [
    heading("Catalog", tabs),
    kind ? h("section.card", lineage(edges)) : dictionary(entries.sort((a, b) => order.indexOf(a.kind) - order.indexOf(b.kind))),
  ];
}
