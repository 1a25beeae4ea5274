// Keeps every page as the server would render it now, without touching what is being typed.
//
// It asks in short requests. A browser allows a server only six connections, so streams held open
// by a few tabs would leave none for Lock down.

import { call, clock } from "./api.js";

const EVERY_MS = 500;
const PATIENCE_MS = 2000;
const PAGE_PATIENCE_MS = 10000;
// Scripts own what is inside these, or the user has typed there.
const UNTOUCHABLE = "[data-keep], [data-dirty], [aria-busy]";

let heard = new Date();
let newest = 0;

export async function fetchPage() {
  const reply = await fetch(location.href, { signal: AbortSignal.timeout(PAGE_PATIENCE_MS) });
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  if (reply.redirected || !page.body.dataset.version) throw new Error("not this page");
  return page;
}

export async function refresh() {
  const number = ++newest;
  const page = await fetchPage();
  if (number !== newest) return; // a later request knows better
  document.title = page.title;
  morph(document.body, page.body);
}

function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.matches(UNTOUCHABLE) || old.isEqualNode(fresh)) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  morphChildren(old, fresh);
}

// Children with an id are matched by it, so a notice that appears never displaces a form.
function morphChildren(old, fresh) {
  const ids = new Set([...fresh.children].map(idOf));
  for (const child of [...old.children]) if (idOf(child) && !ids.has(idOf(child))) child.remove();
  const byId = new Map([...old.children].filter(idOf).map((child) => [idOf(child), child]));
  let next = old.firstChild;
  for (const wanted of [...fresh.childNodes]) {
    const known = byId.get(idOf(wanted));
    while (known && !idOf(next)) next = removeAndStep(next);
    if (next?.nodeName === wanted.nodeName && idOf(next) === idOf(wanted)) {
      morph(next, wanted);
      next = next.nextSibling;
    } else {
      old.insertBefore(known ?? wanted, next);
      if (known) morph(known, wanted);
    }
  }
  while (next) next = removeAndStep(next);
}

const idOf = (node) => node.getAttribute?.("id") ?? "";

function removeAndStep(node) {
  const following = node.nextSibling;
  node.remove();
  return following;
}

function showLost(kind) {
  for (const notice of document.querySelectorAll("#lost > *")) notice.hidden = notice.id !== kind;
  for (const time of document.querySelectorAll("#lost time")) time.textContent = clock(heard);
  document.documentElement.classList.toggle("lost", Boolean(kind));
}

async function check() {
  try {
    const { version } = await call("GET", "/forms/version", null, PATIENCE_MS);
    if (version !== document.body.dataset.version) await refresh();
    heard = new Date();
    showLost("");
  } catch (error) {
    const loggedOut = error.status === 401;
    if (loggedOut && !document.querySelector("[data-dirty]")) location.reload();
    showLost(loggedOut ? "logged-out" : "unreachable");
  }
}

async function follow() {
  if (!document.hidden) await check();
  setTimeout(follow, EVERY_MS);
}

if (document.body.dataset.version) {
  setTimeout(follow, EVERY_MS);
  document.addEventListener("visibilitychange", () => document.hidden || check());
}
