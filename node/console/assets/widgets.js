import { h, show, update } from "./dom.js";
import { capital, count, sentence } from "./format.js";

const tones = {
  good: ["served", "done", "up", "idle", "checked", "loaded", "current", "on time", "passed", "incremental"],
  busy: ["accepted", "committed", "running", "starting", "reverting", "draining", "leader", "building"],
  warn: ["held", "retrying", "paused", "late", "lagging", "impaired", "unknown", "PII", "behind", "would be held", "waiting", "beyond reach"],
  bad: ["rejected", "would be rejected", "failed", "failing", "stopped", "unreachable"],
};

export const badge = (state) => h("span.badge", { class: Object.keys(tones).find((tone) => tones[tone].includes(state)) }, capital(state));

export const heading = (title, ...beside) => h("header.heading", h("h1", { tabindex: -1 }, title), beside);

export const card = (title, ...children) => h("section.card", h("h2", title), children);

export const empty = (title, ...advice) =>
  h(
    "div.empty",
    h("strong", title),
    h(
      "p",
      advice.map((part) => (typeof part === "string" ? sentence(part) : part)),
    ),
  );

export const problem = (error) => h("p.notice.bad", { role: "alert" }, sentence(error.message ?? error));

export const facts = (pairs) =>
  h(
    "dl.facts",
    pairs.filter(Boolean).map(([name, shown]) => h("div", h("dt", name), h("dd", shown))),
  );

export const field = (name, control) => h("label.field", h("span", name), control);

/** Takes columns as [title, cell of a row, class]. A table that is drawn again needs each row's key. */
export function table(columns, rows, keyOf) {
  const head = h(
    "thead",
    h(
      "tr",
      columns.map(([title, , kind]) => h("th", { scope: "col", class: kind }, title)),
    ),
  );
  return h(
    "div.scroll",
    h(
      "table",
      head,
      h(
        "tbody",
        rows.map((row) => cells(columns, row, keyOf?.(row))),
      ),
    ),
  );
}

const cells = (columns, row, key) =>
  h(
    "tr",
    { "data-key": key },
    columns.map(([title, cell, kind]) => h("td", { class: kind, "data-title": title }, cell(row))),
  );

/** Is a table that draws only the rows asked for, so that a long one opens at once. */
export function pagedTable(columns, rows, first = 25) {
  let shown = Math.min(first, rows.length);
  const grid = table(columns, rows.slice(0, shown));
  const tally = h("span.muted", { role: "status" });
  const note = () => show(tally, `${count(shown)} of ${count(rows.length)}`);
  const more = h("button", { type: "button" }, "Show more");
  more.onclick = () => {
    const next = rows.slice(shown, shown + 250);
    grid.querySelector("tbody").append(...next.map((row) => cells(columns, row)));
    shown += next.length;
    more.hidden = shown === rows.length;
    note();
  };
  note();
  return [grid, shown < rows.length && h("div.bar", more, tally)];
}

function ask(title, text, verb) {
  const dialog = h("dialog", { "aria-label": title }, h("h2", title));
  const choice = (name, attributes) => h("button", { type: "button", onclick: () => dialog.close(name), ...attributes }, name);
  dialog.append(h("p", sentence(text)), h("div.bar.end", choice(verb ? "Cancel" : "Close"), verb && choice(verb, { class: "primary" })));
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === verb);
    };
  });
}

/** Is a button that runs something, after a [question, consequence] if given, and shows its failure. */
export function action(name, run, confirmation) {
  const onclick = async ({ currentTarget: button }) => {
    if (button.busy || (confirmation && !(await ask(...confirmation, name)))) return;
    button.busy = true;
    try {
      await run();
    } catch (error) {
      if (error.status !== 401) ask(`${name} did not work`, error.message);
    }
    button.busy = false;
  };
  return h("button", { type: "button", "data-key": name, onclick }, name);
}

/** Is an element that is drawn again every few seconds, and on refresh(). After a failure it keeps what it had, and says so. */
export async function live(signal, draw) {
  const [notice, content] = [h("div"), h("div.stack")];
  let latest = 0;
  const refresh = async () => {
    const turn = ++latest;
    const drawn = await draw(refresh);
    if (turn === latest) update(content, drawn);
    show(notice);
  };
  const poll = async () => {
    if (signal.aborted) return;
    if (!document.hidden) await refresh().catch((error) => update(notice, problem(`What you see may be out of date: ${error.message}`)));
    setTimeout(poll, 2000);
  };
  await refresh();
  setTimeout(poll, 2000);
  return Object.assign(h("div.stack", notice, content), { refresh });
}

export function form(onsubmit, ...children) {
  const submit = (event) => {
    event.preventDefault();
    onsubmit();
  };
  return h("form.bar", { onsubmit: submit }, children);
}

export const select = (options, chosen, onchange) =>
  h(
    "select",
    { onchange },
    options.map(([value, text]) => h("option", { value, selected: value === chosen }, text)),
  );
