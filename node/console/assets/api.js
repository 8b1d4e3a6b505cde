// The pass goes in a header and never in a cookie, so no other site can make a request that carries it.

export const PASS = "dossier.pass";

export const authorization = (token = localStorage.getItem(PASS)) => `Bearer ${token}`;

/** Is a template tag that percent-encodes its values; an array is several segments. */
export const path = (texts, ...values) => String.raw({ raw: texts }, ...values.map((value) => [value].flat().map(encodeURIComponent).join("/")));

export const unreachable = () => new Error("the node does not answer; check that it runs, or open another node's address");

export function failure(status, text) {
  let detail = `the answer was ${status}; try again`;
  try {
    detail = JSON.parse(text).detail ?? detail;
  } catch {
    // A proxy's error page says nothing more.
  }
  return Object.assign(new Error(detail), { status });
}

/** Gives a successful response, or throws the problem's detail. With an ETag in `unless`, it throws 304 while that holds. */
export async function request(url, { method = "GET", body, signal, token, unless } = {}) {
  const headers = { Authorization: authorization(token), ...(unless && { "If-None-Match": unless }) };
  const response = await fetch(url, { method, headers, signal, body: body && JSON.stringify(body), cache: "no-store" }).catch((error) => {
    throw signal?.aborted ? error : unreachable();
  });
  if (response.ok) return response;
  const error = failure(response.status, await response.text());
  if (response.status === 401 && token === undefined) dispatchEvent(new CustomEvent("signedout", { detail: error }));
  throw error;
}

export const get = async (url, signal) => (await request(url, { signal })).json();

export const post = async (url, options) => (await request(url, { ...options, method: "POST" })).json();

/** Keeps each number's digits, which a double would round. */
export const parseExactly = (text) => JSON.parse(text, (_, value, { source }) => (typeof value === "number" ? JSON.rawJSON(source) : value));

export const getExactly = async (url, signal) => parseExactly(await (await request(url, { signal })).text());

export async function download(name, url, options) {
  const content = await (await request(url, options)).blob().catch(() => {
    throw new Error("the download was cut short, so nothing was saved; try again");
  });
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(content), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
