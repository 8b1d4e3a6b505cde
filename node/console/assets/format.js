import { h } from "./dom.js";

export const count = (n) => n.toLocaleString("en");

export const plural = (n, one, many = `${one}s`) => `${count(n)} ${n === 1 ? one : many}`;

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const label = (name) =>
  capital(
    name
      .replaceAll("_", " ")
      .replaceAll(".", " · ")
      .replace(/\bid\b/, "ID"),
  );

/** Takes the case and the accents from a text, for comparing it. */
export const folded = (text) => text.normalize("NFKD").replaceAll(/\p{M}/gu, "").toLowerCase();

export function bytes(n) {
  const power = Math.min(4, Math.floor(Math.log2(n || 1) / 10));
  return `${(n / 1024 ** power).toFixed(power ? 1 : 0)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

export function duration(seconds) {
  if (seconds > 0 && seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 90) return `${Number(seconds.toFixed(seconds < 10 ? 1 : 0))} s`;
  if (seconds < 90 * 60) return `${Math.round(seconds / 60)} min`;
  return seconds < 48 * 3600 ? `${Math.round(seconds / 3600)} h` : `${Math.round(seconds / 86400)} days`;
}

export const between = (from, to) => duration((new Date(to) - new Date(from)) / 1000);

const moments = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

export const moment = (at) => h("time", { datetime: at, title: at }, moments.format(new Date(at)));

export function ago(at) {
  if (!at) return h("span.muted", "never");
  const seconds = Math.floor((Date.now() - new Date(at)) / 1000);
  return h("time", { datetime: at, title: moments.format(new Date(at)) }, seconds < 2 ? "just now" : `${duration(seconds)} ago`);
}

/** Makes a sentence of one of the node's messages, with its commands as code. */
export const sentence = (text) => (/^[a-z]+[ ,:]/.test(text) ? capital(text) : text).split(/`([^`]+)`/).map((part, i) => (i % 2 ? h("code", part) : part));

export const masked = () => h("span.masked", { title: "Personal data, which your role may not see" }, "masked");

/** Shows a value of a document or a query with the digits and the zone that it has. */
export function value(v) {
  if (v == null) return h("span.muted", { title: "No value" }, "—");
  if (JSON.isRawJSON(v)) return h("span.number", v.rawJSON);
  return typeof v === "object" ? h("code", JSON.stringify(v)) : h(String(v).length > 32 ? "span.prose" : "span", String(v));
}
