// Sends forms, and says what became of them. No form reloads the page, so nothing typed is lost.
//
//   data-api     "METHOD /path", which gets the fields as JSON
//   data-body    JSON to send instead of fields
//   data-in-query  send the fields in the address instead
//   data-was     the values that the form was opened with; the server refuses it if they are stale
//   data-ask     a question to confirm first
//                (a reply can `ask` one too: on a yes, its `agreed` is sent as the body)
//   data-done    what to say on success, unless the reply has `said` or `warned`
//   data-then    where to go on success
//   data-reveal  the reply's key that holds a secret, to show once in the element data-in names
//   data-save    a file name, to download the reply
//   data-patience  seconds to wait, for work that is slow

import { call, download, element } from "./api.js";
import { fetchPage, refresh } from "./follow.js";

const DONE_MS = 2500;
const toast = document.getElementById("toast");
let toastTimer;

// Good news goes by itself. A fault stays until it is dismissed.
export function announce(text, good = true) {
  clearTimeout(toastTimer);
  const line = element("p", text, good ? "good" : "bad");
  if (good) toastTimer = setTimeout(() => toast.replaceChildren(), DONE_MS);
  else {
    line.role = "alert";
    line.append(Object.assign(element("button", "Dismiss", "plain"), { onclick: () => line.remove() }));
  }
  toast.replaceChildren(line);
}

const inputsOf = (form) => [...form.elements].filter((input) => input.name);
const valueOf = (input) => (input.type === "checkbox" ? String(input.checked) : input.value);
const valuesOf = (form) => Object.fromEntries(inputsOf(form).map((x) => [x.name, valueOf(x)]));

function clearFaults(form) {
  for (const line of form.querySelectorAll(".fault[data-said]")) line.remove();
  for (const input of form.querySelectorAll("[aria-invalid]")) input.removeAttribute("aria-invalid");
}

function faultLine(tag, text) {
  const line = element(tag, text, "fault");
  line.role = "alert";
  line.dataset.said = "";
  return line;
}

function showFault(form, fault) {
  if (!inputsOf(form).length || !form.isConnected) return announce(fault.message, false);
  form.dataset.dirty = "";
  const marked = inputsOf(form).filter((x) => x.type !== "hidden" && fault.fields?.[x.name]);
  for (const input of marked) {
    input.ariaInvalid = "true";
    input.closest(".field").append(faultLine("p", fault.fields[input.name]));
    input.closest("details")?.setAttribute("open", "");
  }
  if (marked.length) return marked[0].focus();
  const line = faultLine("div", fault.message);
  if (fault.changes?.length) {
    line.appendChild(element("ul")).append(...fault.changes.map((text) => element("li", text)));
  }
  form.append(line);
  line.scrollIntoView({ block: "nearest" });
}

// Puts what was typed into a fresh copy of a stale form, so that saving again undoes nothing else.
async function rebase(form, fault) {
  const was = JSON.parse(form.dataset.was);
  const fresh = (await fetchPage()).getElementById(form.getAttribute("id"));
  if (!fresh) return form;
  const typed = Object.entries(valuesOf(form)).filter(([name, x]) => x !== (was[name] ?? ""));
  form.replaceWith(fresh);
  for (const [name, value] of typed) {
    const input = fresh.elements.namedItem(name);
    if (!input) fault.changes.push(`What you typed for it was “${value}”.`);
    else if (input.type === "checkbox") input.checked = value === "true";
    else input.value = value;
  }
  fresh.querySelector("button").focus();
  return fresh;
}

// Runs `work` once at a time, and shows its fault in the form.
export function onSubmit(selector, work) {
  document.addEventListener("submit", async (event) => {
    const form = event.target;
    if (!form.matches(selector)) return;
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    clearFaults(form);
    try {
      await work(form);
    } catch (fault) {
      const isStale = fault.changes?.length;
      showFault(isStale ? await rebase(form, fault).catch(() => form) : form, fault);
    } finally {
      form.removeAttribute("aria-busy");
    }
  });
}

// Before a form is sent. What is typed from then on is new, and outlasts the reply.
export const markSent = (form) => delete form.dataset.dirty;

// Hands a form whose input was taken back to the server's rendering.
export async function settle(form) {
  form.removeAttribute("aria-busy");
  await refresh().catch(() => {}); // the notice of a lost console says so
  if (!("dirty" in form.dataset)) form.reset();
}

function bodyOf(form) {
  const { body, was } = form.dataset;
  if (body) return JSON.parse(body);
  if (was) return { was: JSON.parse(was), now: valuesOf(form) };
  return inputsOf(form).length ? valuesOf(form) : null;
}

function reveal(place, secret, qrCode) {
  place.querySelector("code").textContent = secret;
  place.querySelector("img")?.remove();
  if (qrCode) place.append(Object.assign(element("img"), { src: qrCode, alt: "The link as a QR code" }));
  place.hidden = false;
  place.focus();
}

onSubmit("[data-api]", async (form) => {
  const { api, ask, then, done, save, patience } = form.dataset;
  const body = bodyOf(form);
  if (ask && !confirm(ask)) return;
  markSent(form);
  const [method, path] = api.split(" ");
  const query = "inQuery" in form.dataset ? `?${new URLSearchParams(body)}` : "";
  const send = (fields) => call(method, path + query, query ? null : fields, patience && 1000 * patience);
  let result = await send(body);
  if (result.ask) {
    if (!confirm(result.ask)) return;
    result = await send(result.agreed);
  }
  if (then) {
    if (result.warned) sessionStorage.setItem("warned", result.warned);
    else if (done) sessionStorage.setItem("done", done);
    return location.assign(then);
  }
  if (save) download(save, JSON.stringify(result), "application/json");
  if (form.dataset.reveal) {
    reveal(document.getElementById(form.dataset.in), result[form.dataset.reveal], result.qr_code);
  }
  form.closest("dialog")?.close();
  await settle(form);
  announce(result.warned ?? result.said ?? done ?? "Saved.", !result.warned);
});

for (const kind of ["done", "warned"]) {
  if (sessionStorage.getItem(kind)) announce(sessionStorage.getItem(kind), kind === "done");
  sessionStorage.removeItem(kind);
}

document.addEventListener("input", ({ target }) => {
  if (target.form) target.form.dataset.dirty = "";
});

addEventListener("beforeunload", (event) => {
  if (document.querySelector(":is([data-was], #enrol)[data-dirty]")) event.preventDefault();
});

document.addEventListener("click", ({ target }) => {
  const opener = target.closest("[data-opens]");
  if (opener) document.getElementById(opener.dataset.opens).showModal();
  if (target.matches("[data-closes]")) target.closest("dialog").close();
});

// The whole dashed area takes a drop, not just its button.
for (const name of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(name, (event) => {
    const area = event.target.closest?.(".drop:not(:has([webkitdirectory]))");
    if (!area) return;
    event.preventDefault();
    area.classList.toggle("over", name === "dragover");
    if (name !== "drop") return;
    const input = area.querySelector("input");
    input.files = event.dataTransfer.files;
    input.dispatchEvent(new Event("input", { bubbles: true }));
  });
}
