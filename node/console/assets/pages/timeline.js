import { get, getExactly, path } from "../api.js";
import { h, show } from "../dom.js";
import { count, label, moment, plural } from "../format.js";
import { isNested } from "../parts.js";
import { action, problem } from "../widgets.js";

const [MOST_CHANGES, MOST_DELIVERIES] = [100, 5];

// A row is often known only by a single part of it, as a driver is by the person, so those are shown too.
function side(shape, place, v, within = []) {
  const inColumn = [...shape.columns.keys()].some((column) => `${place}.`.startsWith(`${column}.`));
  const named = (shown) => (within.length ? h("div", h("span.muted", `${label(within.join("."))}: `), shown) : shown);
  if (inColumn || !isNested(v)) return named(shape.value(place, v));
  if (Array.isArray(v)) return (v.length > 0 || !within.length) && named(plural(v.length, "row"));
  return Object.entries(v).map(([name, inner]) => side(shape, place ? `${place}.${name}` : name, inner, [...within, name]));
}

// A row is named by its key. Without one it has its number, unless it was removed and so has no place in this version.
function nameOf(c) {
  const keys = [...(c.keys ?? [])];
  return c.path
    .split(".")
    .map((step, i, steps) => {
      const rows = [...step.matchAll(/\[(\d+)\]/g)].map(([, index]) => {
        const key = keys.shift();
        if (key)
          return Object.values(key)
            .map((part) => part.rawJSON ?? part)
            .join(" / ");
        return "after" in c || i < steps.length - 1 ? Number(index) + 1 : "";
      });
      const name = label(step.split("[")[0]);
      return [i ? name.toLowerCase() : name, ...rows].join(" ").trim();
    })
    .join(" · ");
}

function change(shape, c) {
  const place = c.path.replaceAll(/\[\d+\]/g, "");
  const how = "before" in c ? ("after" in c ? "" : ", removed") : ", added";
  return h(
    "div.change",
    h("strong", nameOf(c) + how),
    "before" in c && h("del", side(shape, place, c.before)),
    "after" in c && h("ins", side(shape, place, c.after)),
  );
}

const justBefore = (at) => new Date(new Date(at) - 1).toISOString();

function difference(shape, place, version, signal) {
  const names = new Set(version.changed.map((changed) => label(changed.split(/[.[]/)[0])));
  const list = h("div");
  const load = async () => {
    const { changes } = await getExactly(`v1/differences/${place}?${new URLSearchParams({ from: justBefore(version.at), to: version.at })}`, signal);
    show(
      list,
      changes.slice(0, MOST_CHANGES).map((c) => change(shape, c)),
      changes.length > MOST_CHANGES && h("p.muted", `And ${count(changes.length - MOST_CHANGES)} more.`),
    );
  };
  const ontoggle = ({ target }) => target.open && load().catch((error) => show(list, problem(error)));
  return h("details", { ontoggle }, h("summary", [...names].join(", ")), list);
}

function causes({ deliveries }, may) {
  if (!deliveries.length) return h("p.muted", "By a change to the model or a view");
  const named = deliveries
    .slice(0, MOST_DELIVERIES)
    .map((id, i) => [i > 0 && ", ", may("deliver") ? h("a", { href: path`#/deliveries/${id}` }, `delivery ${id}`) : `delivery ${id}`]);
  return h("p.muted", "By ", named, deliveries.length > MOST_DELIVERIES && ` and ${count(deliveries.length - MOST_DELIVERIES)} more`);
}

/** Lists a document's versions, once they have come, so that the document does not wait for them. */
export function timeline(shape, place, shownAt, { signal, may }) {
  const [list, foot] = [h("ol.timeline"), h("div", h("p.muted", "Loading…"))];
  const link = (at, asOf) => h("a", { href: `#/documents/${place}${path`?as_of=${asOf}`}`, "aria-current": asOf === shownAt && "true" }, moment(at));
  const oldest = ({ follows, at }) => follows && h("li", link(follows, justBefore(at)), h("p.muted", "The oldest version that is kept"));
  const item = (version) =>
    h(
      "li",
      version.removed ? moment(version.at) : link(version.at, version.at),
      version.changed ? difference(shape, place, version, signal) : h("p", version.removed ? "Removed" : "Created"),
      causes(version, may),
    );
  const load = async (asOf) => {
    const { versions, next } = await get(`v1/versions/${place}?limit=10${asOf ? path`&as_of=${asOf}` : ""}`, signal);
    list.append(...versions.map(item), ...versions.map(oldest).filter(Boolean));
    if (!asOf) list.firstChild?.querySelector("details")?.setAttribute("open", "");
    show(foot, next ? action("Show older", () => load(next)) : !list.firstChild && h("p.muted", "It has not changed for as long as versions are kept."));
  };
  load().catch((error) => show(foot, error.status === 404 ? h("p.muted", "None") : problem(error)));
  return h("aside.card", h("h2", "Versions"), list, foot);
}
