import { download, get, parseExactly, request } from "../api.js";
import { h, show } from "../dom.js";
import { count, duration, plural, value } from "../format.js";
import { action, empty, heading, pagedTable, problem } from "../widgets.js";

const MOST_ROWS = 1000;

// A query may hold PII, so it lasts only as long as the page is open.
let draft = "";

const quoted = (name) => `"${name.replaceAll('"', '""')}"`;

const sample = (table) => `select * from ${table.split(".").map(quoted).join(".")} limit 100`;

// The answer has its columns on the first line, and then one row a line, so reading can stop early.
async function run(query, signal) {
  const reader = (await request("v1/sql", { method: "POST", body: { query }, signal })).body.pipeThrough(new TextDecoderStream()).getReader();
  const lines = [""];
  while (lines.length <= MOST_ROWS + 2) {
    const { value: chunk, done } = await reader.read();
    if (done) break;
    // One chunk can hold more lines than a call takes arguments.
    lines.push(...(lines.pop() + chunk).split("\n", MOST_ROWS + 3));
  }
  await reader.cancel();
  const [head, ...rest] = lines.slice(0, -1);
  const end = rest.find((line) => line.startsWith("]"));
  if (end?.startsWith("],")) throw new Error(JSON.parse(`{${end.slice(2)}}`).error.detail);
  const rows = rest.filter((line) => line.startsWith("["));
  if (!end && rows.length <= MOST_ROWS) throw new Error("the answer was cut short; run the query again");
  return {
    columns: JSON.parse(`${head}]}`).columns,
    rows: rows.slice(0, MOST_ROWS).map((line) => parseExactly(line.replace(/,$/, ""))),
    more: rows.length > MOST_ROWS,
  };
}

function answer({ columns, rows, more }, seconds, seesPII, save) {
  const shown = columns.map(({ name, type }, i) => [name, (row) => value(row[i]), /^(bigint|decimal|double)/.test(type) && "right"]);
  const tally = more ? `The first ${count(MOST_ROWS)} rows; the download has them all.` : `${plural(rows.length, "row")} in ${duration(seconds)}.`;
  const status = h("p.muted", { role: "status" }, tally, !seesPII && " Columns with PII are empty for your role.");
  return h("section.card", h("div.bar", save, status), pagedTable(shown, rows, 100));
}

export async function sql({ query, signal, may }) {
  const relations = (await get("v1/dictionary", signal)).filter(({ kind }) => kind !== "document");
  if (query.has("table")) {
    draft = sample(query.get("table"));
    history.replaceState(null, "", "#/sql"); // or coming back would put the sample in the place of what has been typed
  }
  const editor = h(
    "textarea",
    { rows: 7, spellcheck: "false", autofocus: true, "aria-label": "Query", placeholder: relations.length > 0 && sample(relations[0].name) },
    draft,
  );
  const out = h("div", empty("Ask with one SELECT", "`policy` would be a table as it is now, and `history.policy` every row that it was ever sent."));
  const text = () => editor.value.trim() || editor.placeholder;
  let running = new AbortController();
  const start = async () => {
    running.abort();
    running = new AbortController();
    const [stopped, began] = [AbortSignal.any([signal, running.signal]), performance.now()];
    const stop = () => {
      running.abort();
      show(out, empty("Stopped", "The query has been ended."));
    };
    show(out, h("div.bar", h("progress", { "aria-label": "Running" }), action("Stop", stop)));
    const asked = text();
    const save = action("Download CSV", () => download("query.csv", "v1/sql?format=csv", { method: "POST", body: { query: asked }, signal }));
    const shown = await run(asked, stopped).then((result) => answer(result, (performance.now() - began) / 1000, may("pii"), save), problem);
    if (!stopped.aborted) show(out, shown);
  };
  editor.oninput = () => {
    draft = editor.value;
  };
  editor.onkeydown = ({ key, ctrlKey, metaKey }) => {
    if (key === "Enter" && (ctrlKey || metaKey)) start();
  };
  const relation = ({ name, columns }) =>
    h(
      "details",
      h("summary", name),
      columns.map((c) => h("div.column", c.name, h("span.muted", c.type))),
    );
  const bar = h("div.bar", h("button.primary", { type: "button", onclick: start }, "Run"), h("span.muted", "Ctrl+Enter runs it."));
  return [
    heading("SQL"),
    h(
      "div.dossier",
      h("div.stack", h("section.card", editor, bar), out),
      h("aside.card.relations", h("h2", "Tables and views"), h("div", relations.map(relation))),
    ),
  ];
}
