import { get, path } from "../api.js";
import { h } from "../dom.js";
import { plural } from "../format.js";
import { card, empty, facts, heading, table } from "../widgets.js";
import { uploader } from "./upload.js";

const code = (text) => h("code", text);

const conditions = (byField) => Object.entries(byField).map(([name, values]) => h("div", code(name), ` is ${values.join(" or ")}`));

function source({ name, position, rule }, column) {
  if (rule?.value !== undefined) return ["Always ", code(rule.value)];
  return position ? `Field ${position}` : code(name ?? column);
}

const steps = ({ rule = {} }) => [
  rule.pattern && h("div", "The part that matches ", code(rule.pattern)),
  rule.map &&
    h(
      "details",
      h("summary", plural(Object.keys(rule.map).length, "code")),
      Object.entries(rule.map).map(([from, to]) => h("div", code(from), ` becomes ${to}`)),
    ),
  rule.decimals && h("div", `With ${plural(rule.decimals, "implied place")}`),
];

function layout(own, declared, sender) {
  const records = { replace_by: declared.replace_by, ...declared.records, ...own.records };
  const fieldOf = ({ name, from }) => {
    const fixed = sender.set?.[name.toLowerCase()];
    return fixed === undefined ? (own.from?.[name.toLowerCase()] ?? from ?? {}) : { rule: { value: fixed } };
  };
  const columns = [
    ["Column", (column) => column.name],
    ["Type", (column) => code(column.type)],
    ["From", (column) => source(fieldOf(column), column.name)],
    ["Changed how", (column) => steps(fieldOf(column))],
  ];
  return card(
    declared.name,
    facts([
      ["Files", code(own.files ?? declared.files ?? `${declared.name}*`)],
      records.each && ["A row for each", code(records.each)],
      records.when && ["Only where", conditions(records.when)],
      records.skip && ["Not where", conditions(records.skip)],
      records.repeat && ["Rows from a record", `Up to ${records.repeat}`],
      records.replace_by && ["Replaces the rows of each", records.replace_by.join(", ")],
    ]),
    table(columns, declared.columns),
  );
}

export async function senders({ args: [name], signal }) {
  const model = await get("v1/model", signal).catch((error) => (error.status === 404 ? {} : Promise.reject(error)));
  if (!name) {
    const columns = [
      ["Sender", (sender) => h("a", { href: path`#/senders/${sender.name}` }, sender.name)],
      ["Description", (sender) => h("span.prose", sender.description)],
      ["Tables", (sender) => h("span.prose", [...new Set(sender.tables.map((own) => own.table))].join(", "))],
    ];
    const none = empty("No senders", "Declare insurers and brokers under `senders` in the model, each with the layout of its files.");
    return [heading("Senders"), h("section.card", model.senders?.length ? table(columns, model.senders) : none)];
  }
  const sender = model.senders?.find((one) => one.name === name);
  if (!sender) throw new Error(`the model has no sender named ${name}`);
  const tableOf = (own) => model.tables.find((declared) => declared.name.toLowerCase() === own.table.toLowerCase());
  const tables = [...new Set(sender.tables.map((own) => tableOf(own).name))];
  return [
    h("a.back", { href: "#/senders" }, "Senders"),
    heading(sender.name),
    sender.description && h("p", sender.description),
    uploader({ title: "Drop a file of theirs to see the rows that it gives. Nothing is applied.", tables, sender: sender.name, onlyChecks: true }, signal),
    sender.tables.map((own) => layout(own, tableOf(own), sender)),
  ];
}
