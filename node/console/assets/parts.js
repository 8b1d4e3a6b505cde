// Draws the objects and arrays of a document.

import { h, show } from "./dom.js";
import { count, label, masked, value } from "./format.js";
import { facts, pagedTable } from "./widgets.js";

const join = (place, name) => (place ? `${place}.${name}` : name);

export const isNested = (v) => typeof v === "object" && v !== null && !JSON.isRawJSON(v);

/** Is what the dictionary and the role say of a document's paths. An old version may have others. */
export class Shape {
  constructor(entry, seesPII) {
    this.columns = new Map(entry.columns.map((column) => [column.name, column]));
    this.parts = new Set(entry.columns.flatMap(({ name }) => name.split(".").map((_, i, names) => names.slice(0, i).join("."))));
    this.hidden = new Set(seesPII ? [] : [...entry.columns.filter((column) => column.pii).map((column) => column.name), ...(entry.pii_parts ?? [])]);
  }

  isPart(place, v) {
    return !this.columns.has(place) && (this.parts.has(place) || isNested(v));
  }

  value(place, v) {
    if (v === null && this.hidden.has(place)) return masked();
    // An old version may have a value of the type that the column had then.
    return value(typeof v === "string" && this.columns.get(place)?.type.startsWith("timestamp") ? v.replace(/(?<=\d)T/, " ").replace(/Z$/, " UTC") : v);
  }

  /** Gives an object's columns, and its parts, each as [name, place, value]. */
  split(place, object) {
    const members = Object.entries(object).map(([name, v]) => [name, join(place, name), v]);
    return [members.filter(([, at, v]) => !this.isPart(at, v)), members.filter(([, at, v]) => this.isPart(at, v))];
  }
}

export const factsOf = (shape, members) => members.length > 0 && facts(members.map(([name, at, v]) => [label(name), shape.value(at, v)]));

export const size = (v) => Array.isArray(v) && h("span.count", count(v.length));

const inner = (shape, [name, at, v]) => h("div.part", h("h3", label(name), size(v)), part(shape, at, v));

export function part(shape, place, v) {
  if (v === null && shape.hidden.has(place)) return h("p", masked());
  if (v === null || (Array.isArray(v) && !v.length)) return h("p.muted", "None");
  if (Array.isArray(v)) return rows(shape, place, v);
  const [columns, parts] = shape.split(place, v);
  return [factsOf(shape, columns), parts.map((member) => inner(shape, member))];
}

// A row shows its own columns and those of its single parts. What lies deeper opens below it.
function layOut(shape, place, list) {
  const [own, parts] = shape.split(place, list[0]);
  const [columns, deeper] = [own.map(([name]) => [name]), []];
  for (const [name, at] of parts) {
    const sample = list.find((row) => row[name] !== null)?.[name];
    if (!sample || Array.isArray(sample)) {
      deeper.push([name]);
    } else {
      const [nearColumns, nearParts] = shape.split(at, sample);
      columns.push(...nearColumns.map(([near]) => [name, near]));
      deeper.push(...nearParts.map(([near]) => [name, near]));
    }
  }
  return { columns, deeper };
}

const reach = (row, names) => names.reduce((v, name) => v?.[name], row);

function disclosure(shape, place, row, deeper) {
  const members = deeper.map((names) => [names.at(-1), join(place, names.join(".")), reach(row, names) ?? null]);
  const held = members.filter(([, at, v]) => shape.hidden.has(at) || (v !== null && (!Array.isArray(v) || v.length > 0)));
  const onclick = ({ currentTarget: button }) => {
    const [line, opening] = [button.closest("tr"), button.ariaExpanded !== "true"];
    button.ariaExpanded = opening;
    if (opening)
      line.after(
        h(
          "tr.opened",
          h(
            "td",
            { colspan: line.cells.length },
            held.map((member) => inner(shape, member)),
          ),
        ),
      );
    else line.nextSibling.remove();
  };
  const names = held.map(([name, , v]) => (Array.isArray(v) ? `${label(name)} (${count(v.length)})` : label(name)));
  return held.length > 0 && h("button.disclose", { type: "button", "aria-expanded": "false", onclick }, names.join(", "));
}

const textOf = (v) => (isNested(v) ? Object.values(v).map(textOf).join("\n") : String(v?.rawJSON ?? v ?? ""));

function rows(shape, place, list) {
  const { columns, deeper } = layOut(shape, place, list);
  const shown = columns.map((names) => {
    const at = join(place, names.join("."));
    const twice = columns.filter((other) => other.at(-1) === names.at(-1)).length > 1;
    const title = label(twice || /^(name|id|code)$/.test(names.at(-1)) ? names.join(" ") : names.at(-1));
    return [title, (row) => shape.value(at, reach(row, names)), /^(bigint|decimal|double)/.test(shape.columns.get(at)?.type) && "right"];
  });
  if (deeper.length) shown.push(["Details", (row) => disclosure(shape, place, row, deeper)]);
  const draw = (some) => pagedTable(shown, some);
  if (list.length <= 25) return draw(list);
  const found = h("div.stack", draw(list));
  let texts;
  const oninput = ({ target }) => {
    texts ??= list.map((row) => textOf(row).toLowerCase());
    const matches = list.filter((_, i) => texts[i].includes(target.value.toLowerCase()));
    show(found, matches.length ? draw(matches) : h("p.muted", "No row has that text."));
  };
  return [h("input.filter", { type: "search", placeholder: "Filter these rows", "aria-label": `Filter ${label(place)}`, oninput }), found];
}
