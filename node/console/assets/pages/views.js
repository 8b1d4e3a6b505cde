import { get, path, post } from "../api.js";
import { h } from "../dom.js";
import { ago, count, duration, sentence } from "../format.js";
import { action, badge, card, empty, heading, live, table } from "../widgets.js";

const prose = (text, kind) => text && h("div.prose", { class: kind }, sentence(text));

function freshness(view) {
  if (!view.materialized) return h("span.muted", "Worked out for each query");
  return [badge(view.error ? "failing" : view.current ? "current" : "behind"), !view.current && ` by ${duration(view.lag_seconds)}`];
}

const checkColumns = [
  ["Check", (check) => [h("strong", check.name), ` of ${check.relation}`]],
  ["Result", (check) => [badge(check.status), prose(check.error, "alarm")]],
  ["Failing rows", (check) => count(check.failing_rows ?? 0), "right"],
  ["Checked", (check) => ago(check.checked_at), "right"],
];

export async function views({ signal }) {
  const list = await live(signal, async (refresh) => {
    const [all, checks] = await Promise.all([get("v1/views", signal), get("v1/checks", signal)]);
    const columns = [
      ["View", (view) => h("a", { href: path`#/catalog/view/${view.name}` }, view.name)],
      ["State", freshness],
      ["How it is refreshed", (view) => [view.upkeep === "incremental" ? badge(view.upkeep) : prose(view.upkeep), prose(view.error, "alarm")]],
      ["Rows", (view) => view.rows !== undefined && count(view.rows), "right"],
      ["Refreshed", (view) => view.materialized && ago(view.refreshed_at), "right"],
      ["Actions", (view) => view.materialized && action("Refresh", () => post(path`v1/views/${view.name}/refresh`).then(refresh)), "right"],
    ];
    const run = action("Run the checks", () => post("v1/checks").then(refresh));
    return [
      h("section.card", all.length ? table(columns, all, (view) => view.name) : empty("No views", "Declare totals and unions under `views` in the model.")),
      checks.length > 0 &&
        card(
          "Checks",
          table(checkColumns, checks, (check) => `${check.relation} ${check.name}`),
          h("div.bar", run),
        ),
    ];
  });
  return [heading("Views"), list];
}
