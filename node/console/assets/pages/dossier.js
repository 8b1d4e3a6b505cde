import { download, parseExactly, path, request } from "../api.js";
import { h, show } from "../dom.js";
import { duration, label, moment } from "../format.js";
import { factsOf, part, Shape, size } from "../parts.js";
import { action, field, form, heading, problem } from "../widgets.js";
import { timeline } from "./timeline.js";

const MOST_JSON_SHOWN = 2_000_000;
const CHECK_EVERY = 10_000;

function sections(shape, content) {
  const [columns, parts] = shape.split("", content);
  const filled = parts.filter(([, , v]) => !Array.isArray(v) || v.length > 0).filter(([, at, v]) => v !== null || shape.hidden.has(at));
  const cards = filled.map(([name, at, v]) =>
    h("section.card", { class: !Array.isArray(v) && "single" }, h("h2", { tabindex: -1 }, label(name), size(v)), part(shape, at, v)),
  );
  const jump = ([name, , v], i) => h("button.chip", { type: "button", onclick: () => cards[i].firstChild.focus() }, label(name), size(v));
  const lacking = parts.filter((member) => !filled.includes(member)).map(([name]) => label(name).toLowerCase());
  return [
    h("section.card.cover", factsOf(shape, columns), filled.length > 2 && h("nav.bar", { "aria-label": "Sections" }, filled.map(jump))),
    h("div.sections", cards),
    lacking.length > 0 && h("p.muted", `It has no ${new Intl.ListFormat("en", { type: "disjunction" }).format(lacking)}.`),
  ];
}

function raw(content) {
  const text = JSON.stringify(content, null, 2);
  return [
    text.length > MOST_JSON_SHOWN && h("p.notice.warn", "Only the start is shown. The download has it all."),
    h("pre.card", text.slice(0, MOST_JSON_SHOWN)),
  ];
}

// A document that has not changed answers 304, without its content.
function watch(url, tag, notice, signal) {
  const check = async () => {
    if (signal.aborted) return;
    const status = document.hidden ? 304 : await request(url, { method: "HEAD", unless: tag, signal }).catch((error) => error);
    if (![200, 404].includes(status.status)) return setTimeout(check, CHECK_EVERY);
    const again = action("Show it", () => dispatchEvent(new Event("hashchange")));
    show(notice, h("p.notice.warn.bar", status.ok ? "There is a newer version." : "It has been removed since.", again));
  };
  setTimeout(check, CHECK_EVERY);
}

function dayChooser(place, query) {
  const day = h("input", { type: "date", name: "on", value: query.get("on") });
  const submit = () => {
    const asked = new URLSearchParams(query);
    day.value ? asked.set("on", day.value) : asked.delete("on");
    location.hash = `#/documents/${place}?${asked}`;
  };
  return form(submit, field("In force on", day), h("button", "Show that day"));
}

export async function dossier(entry, key, { query, signal, may }) {
  const [shape, asOf, place] = [new Shape(entry, may("pii")), query.get("as_of"), path`${entry.name}/${key}`];
  const url = `v1/documents/${place}?${new URLSearchParams([...query].filter(([name]) => name === "as_of" || name === "on"))}`;
  const [body, tools, newer] = [h("div.stack"), h("div.bar"), h("div", { role: "status" })];
  let lag = 0;
  try {
    const response = await request(url, { signal });
    const content = parseExactly(await response.text());
    const toggle = h("button", { type: "button", "aria-pressed": "false" }, "JSON");
    toggle.onclick = () => {
      toggle.ariaPressed = toggle.ariaPressed !== "true";
      show(body, toggle.ariaPressed === "true" ? raw(content) : sections(shape, content));
    };
    lag = Number(response.headers.get("Dossier-Lag"));
    if (!asOf) watch(url, response.headers.get("ETag"), newer, signal);
    show(body, sections(shape, content));
    show(
      tools,
      toggle,
      action("Download", () => download(`${key.join("_")}.json`, url)),
    );
  } catch (error) {
    show(body, problem(error)); // one that was removed still has its versions
  }
  return [
    h("a.back", { href: path`#/documents/${entry.name}` }, label(entry.name)),
    heading(key.join(" / "), entry.dated && dayChooser(place, query), tools),
    newer,
    query.has("on") && h("p.notice.warn", `Only the rows that are in force on ${query.get("on")} are shown.`),
    asOf && h("p.notice.warn", "This is the version that was served at ", moment(asOf), ". ", h("a", { href: `#/documents/${place}` }, "Go to the latest")),
    !asOf && lag > 5 && h("p.notice.warn", `Deliveries of the last ${duration(lag)} may not show yet.`),
    h("div.dossier", body, timeline(shape, place, asOf, { signal, may })),
  ];
}
