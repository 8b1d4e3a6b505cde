import { get, PASS, request } from "./api.js";
import { h, show } from "./dom.js";
import { catalog } from "./pages/catalog.js";
import { deliveries } from "./pages/deliveries.js";
import { replicas, sources } from "./pages/flows.js";
import { jobs } from "./pages/jobs.js";
import { overview } from "./pages/overview.js";
import { people } from "./pages/people.js";
import { documents } from "./pages/search.js";
import { senders } from "./pages/senders.js";
import { arrive, signInPage } from "./pages/sign_in.js";
import { sql } from "./pages/sql.js";
import { views } from "./pages/views.js";
import { action, empty, heading, problem, select } from "./widgets.js";

const pages = [
  { name: "overview", title: "Overview", needs: "administer", draw: overview },
  { name: "documents", title: "Documents", needs: "read", draw: documents },
  { name: "deliveries", title: "Deliveries", needs: "deliver", draw: deliveries },
  { name: "senders", title: "Senders", needs: "administer", draw: senders },
  { name: "jobs", title: "Jobs", needs: "administer", draw: jobs },
  { name: "views", title: "Views", needs: "administer", draw: views },
  { name: "sources", title: "Sources", needs: "administer", draw: sources },
  { name: "replicas", title: "Replicas", needs: "administer", draw: replicas },
  { name: "people", title: "People", needs: "administer", draw: people },
  { name: "catalog", title: "Catalog", needs: "read", draw: catalog },
  { name: "sql", title: "SQL", needs: "read", draw: sql },
];

const THEME = "dossier.theme";
const CHECK_EVERY = 2000;
// A node that cannot be asked cannot say that the sign-in has ended either.
const LONGEST_UNCHECKED = 60_000;
const [main, nav] = [h("main"), h("nav", { "aria-label": "Pages" })];
let session;
let visit = new AbortController();

const may = (permission) => session.may.includes(permission);

async function content(page, route, query, signal) {
  if (!page) return [heading("Not found"), empty("There is no such page", "Choose one from the menu.")];
  if (!may(page.needs)) return [heading(page.title), empty(`The role ${session.role} may not open this page`, "Ask an administrator for another role.")];
  try {
    return await page.draw({ args: route.map(decodeURIComponent), query: new URLSearchParams(query), signal, may });
  } catch (error) {
    return [heading(page.title), problem(error), h("div.bar", h("button", { type: "button", onclick: open }, "Try again"))];
  }
}

async function open() {
  if (location.hash.startsWith("#pass=")) return location.reload();
  if (!session) return;
  visit.abort();
  visit = new AbortController();
  const { signal } = visit;
  const [route, query] = location.hash.slice(2).split("?");
  const [name, ...rest] = route.split("/");
  const allowed = pages.filter((page) => may(page.needs));
  const page = name ? pages.find((p) => p.name === name) : allowed[0];
  show(
    nav,
    allowed.map((p) => h("a", { href: `#/${p.name}`, "aria-current": p === page && "page" }, p.title)),
  );
  main.ariaBusy = true;
  const drawn = await content(page, rest, query, signal);
  if (signal.aborted) return;
  show(main, drawn);
  main.ariaBusy = false;
  // A key may be PII, and titles stay in the browser's history.
  document.title = `${page?.title ?? "Not found"} · Dossier`;
  scrollTo(0, 0);
  (main.querySelector("[autofocus]") ?? main.querySelector("h1")).focus({ preventScroll: true });
}

function setTheme(theme) {
  localStorage.setItem(THEME, theme);
  document.documentElement.dataset.theme = theme;
}

// The browser forgets the sign-in whether or not the node can be told.
async function signOut() {
  const token = localStorage.getItem(PASS);
  localStorage.removeItem(PASS);
  forgetSession();
  try {
    await request("v1/session", { method: "DELETE", token });
  } catch (error) {
    if (error.status !== 401) return askToSignIn(new Error(`this browser is signed out, but the cluster could not be told: ${error.message}`));
  }
  location.replace(location.pathname);
}

function forgetSession() {
  session = undefined;
  visit.abort();
  show(document.body);
  show(main);
}

// A page holds more than it shows, so it is cleared as soon as the sign-in ends, or the role may see something else.
async function watchSession(checkedAt) {
  const now = await get("v1/session", AbortSignal.timeout(5 * CHECK_EVERY)).catch(() => undefined);
  if (!session) return;
  if (now ? now.role !== session.role || now.rules !== session.rules : Date.now() - checkedAt > LONGEST_UNCHECKED) {
    visit.abort();
    show(main, heading("Checking the sign-in"), problem("this page is hidden until the node has confirmed what your role may see"));
    if (now) location.reload(); // which the person may put off during an upload
    session.rules = undefined;
  }
  setTimeout(watchSession, CHECK_EVERY, now ? Date.now() : checkedAt);
}

function frame() {
  const themes = select(
    [
      ["auto", "System theme"],
      ["light", "Light"],
      ["dark", "Dark"],
    ],
    localStorage.getItem(THEME),
    () => setTheme(themes.value),
  );
  themes.ariaLabel = "Theme";
  const who = h("div.who", h("strong", session.name), h("span.muted", `Role: ${session.role}${may("read") && !may("pii") ? ", no PII" : ""}`));
  return [
    h("button.skip", { type: "button", onclick: () => main.querySelector("h1")?.focus() }, "Skip to the page"),
    h(
      "header.side",
      h("a.brand", { href: "#/" }, h("img", { src: "assets/icon.svg", alt: "" }), "Dossier"),
      nav,
      h("div.account", who, themes, action("Sign out", signOut)),
    ),
    main,
  ];
}

async function askToSignIn(error) {
  forgetSession();
  document.title = "Sign in · Dossier";
  show(document.body, await signInPage(error));
  document.querySelector("input").focus();
}

async function start() {
  let refusal;
  try {
    refusal = await arrive().then(
      () => undefined,
      (error) => error,
    );
    if (!localStorage.getItem(PASS) || !JSON.rawJSON) return askToSignIn(refusal);
    session = await get("v1/session");
  } catch (error) {
    if (!localStorage.getItem(PASS)) return askToSignIn(refusal ?? error);
    const choices = h(
      "div.bar",
      action("Try again", () => location.reload()),
      action("Sign out", signOut),
    );
    return show(document.body, h("main.gate", h("section.card", h("h1", "Still signed in"), problem(error), choices)));
  }
  show(document.body, frame());
  setTimeout(watchSession, CHECK_EVERY, Date.now());
  // The sign-in page would suggest that nobody is signed in.
  if (refusal) return show(main, heading(`Still signed in as ${session.name}`), problem(refusal), h("p", "Sign out to let somebody else sign in."));
  await open();
}

setTheme(localStorage.getItem(THEME) ?? "auto");
addEventListener("hashchange", open);
addEventListener("signedout", ({ detail }) => {
  localStorage.removeItem(PASS);
  if (session) askToSignIn(detail);
});
// Signing in or out in one tab holds for all.
addEventListener("storage", ({ key }) => key === PASS && location.reload());
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
start();
