import { authorization, failure, unreachable } from "../api.js";
import { h, show } from "../dom.js";
import { bytes, plural } from "../format.js";
import { action, field, problem, select } from "../widgets.js";

// Only XMLHttpRequest tells how far an upload is.
function send(files, query, onprogress) {
  const [call, body] = [new XMLHttpRequest(), new FormData()];
  for (const file of files) body.append("file", file);
  return new Promise((resolve, reject) => {
    call.upload.onprogress = onprogress;
    call.onload = () => (call.status < 300 ? resolve(JSON.parse(call.response)) : reject(failure(call.status, call.response)));
    call.onerror = () => reject(unreachable());
    call.open("POST", `v1/deliveries?${new URLSearchParams(query)}`);
    call.setRequestHeader("Authorization", authorization());
    call.send(body);
  });
}

// Uploads outlast the page that started them, so that neither one nor its refusal is lost by a change of page.
const uploads = h("div.stack", { "aria-live": "polite" });
let unfinished = 0;

addEventListener("beforeunload", (event) => unfinished > 0 && event.preventDefault());

function refuse(line, error) {
  show(
    line,
    problem(error),
    action("Clear", () => line.remove()),
  );
}

// Gives the delivery's ID and the line that tells of it, unless it was refused.
async function upload(files, query) {
  const names = files.length > 1 ? plural(files.length, "file") : files[0].name;
  const progress = h("progress", { max: 1, value: 0, "aria-label": "Sent" });
  const line = h("div.bar", h("p", `Sending ${names}, ${bytes(files.reduce((total, file) => total + file.size, 0))}`), progress);
  uploads.append(line);
  unfinished++;
  try {
    const { id } = await send(files, query, ({ loaded, total }) => progress.setAttribute("value", loaded / total));
    show(line, h("p", `Sent ${names} as `, h("a", { href: `#/deliveries/${id}`, onclick: () => line.remove() }, `delivery ${id}`)));
    return { id, line };
  } catch (error) {
    refuse(line, new Error(`${names}: ${error.message}`));
    return {};
  } finally {
    unfinished--;
  }
}

/** Takes files that are chosen, or dropped anywhere on the page, as one delivery. It then opens that, unless the page stays, or has other uploads to show. */
export function uploader({ title, tables, sender, onlyChecks, stays }, signal) {
  const [chooser, dryRun] = [h("input", { type: "file", multiple: true, hidden: true }), h("input", { type: "checkbox", checked: onlyChecks })];
  const table = select([["", "By each file's name"], ...(tables ?? []).map((name) => [name, name])]);
  const deliver = async (files) => {
    chooser.value = "";
    if (!files.length) return;
    const { id, line } = await upload(files, { table: table.value, dry_run: dryRun.checked, ...(sender && { sender }) });
    if (!id || stays || signal.aborted || uploads.childElementCount > 1) return;
    line.remove();
    location.hash = `#/deliveries/${id}`;
  };
  chooser.onchange = () => deliver([...chooser.files]);
  const zone = h(
    "section.drop",
    h("div.stack", h("strong", title), tables && h("span.muted", "CSV, JSON, XML, Parquet, Avro or Excel; plain, zipped or encrypted.")),
    h(
      "div.bar",
      tables && field("Table", table),
      tables && !onlyChecks && h("label.check", dryRun, "Only check them"),
      h("button.primary", { type: "button", onclick: () => chooser.click() }, "Choose files"),
      chooser,
    ),
    uploads,
  );
  const drag = (event) => {
    if (!zone.isConnected) return; // its page has drawn another in its place
    event.preventDefault();
    zone.classList.toggle("over", event.type === "dragover");
    if (event.type !== "drop") return;
    if ([...event.dataTransfer.items].some((item) => item.webkitGetAsEntry()?.isDirectory))
      refuse(uploads.appendChild(h("div.bar")), "a folder cannot be dropped; drop its files, or a zip of it");
    else deliver([...event.dataTransfer.files]);
  };
  for (const type of ["dragover", "dragleave", "drop"]) addEventListener(type, drag, { signal });
  return zone;
}
