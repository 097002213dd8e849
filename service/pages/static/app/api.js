// The /v1 routes, with the API key that the user gives when the service asks for one.

import { h, hint } from "../views/dom.js";

let visit = new AbortController();
let askingForKey = null;

/** Ends the requests and the polling of the page that is being left. */
export function leavePage() {
  visit.abort();
  visit = new AbortController();
}

/** Throws the service's problem document as an Error, with its `line`. */
export async function request(path, { headers, signal = visit.signal, ...options } = {}) {
  const key = sessionStorage.getItem("key");
  const authorization = key ? { authorization: `Bearer ${key}` } : {};
  const response = await fetch(`v1/${path}`, { ...options, signal, headers: { ...headers, ...authorization } });
  if (response.status === 401) {
    await (askingForKey ??= askForKey(Boolean(key)).finally(() => (askingForKey = null)));
    return request(path, { ...options, headers, signal });
  }
  if (response.ok) return response;
  const { detail, line } = await response.json();
  throw Object.assign(new Error(detail), { line });
}

export const get = async (path) => (await request(path)).json();

export async function send(path, body, type) {
  return (await request(path, { method: "POST", body, headers: type && { "content-type": type } })).json();
}

export const post = (path, document) => send(path, JSON.stringify(document), "application/json");

export function upload(path, files) {
  const form = new FormData();
  for (const [field, file] of Object.entries(files)) if (file) form.append(field, file);
  return send(path, form);
}

/** Every page of a list. */
export async function list(path, filters = {}) {
  const items = [];
  for (let after = ""; after !== null;) {
    const page = await get(`${path}?${new URLSearchParams({ ...filters, after, limit: 1000 })}`);
    items.push(...page.items);
    after = page.next;
  }
  return items;
}

/** Calls `look` ever less often, until it gives something. */
export async function poll(look) {
  const { signal } = visit;
  for (let wait_ms = 40; ; wait_ms = Math.min(1.5 * wait_ms, 1000)) {
    const result = await look();
    if (result) return result;
    await new Promise((resolve) => setTimeout(resolve, wait_ms));
    signal.throwIfAborted();
  }
}

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}

/** A plain link would not carry the key. */
export const download = async (path, name) => save(await (await request(path)).blob(), name);

function askForKey(refused) {
  const input = h("input", { type: "password", "aria-label": "API key", required: true, pattern: "[ -~]+" });
  const advice = hint(refused ? "That key was refused." : "It is kept until this tab is closed.");
  const form = h("form.slot", { method: "dialog" }, h("h2", "API key"), advice, input, h("button.primary", "Use it"));
  const dialog = document.body.appendChild(h("dialog", form));
  dialog.showModal();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => {
      if (input.validity.valid) sessionStorage.setItem("key", input.value);
      resolve(dialog.remove());
    }),
  );
}
