// Sends forms to the API. Users' text only ever reaches the page as textContent.

const csrf = document.querySelector("meta[name=csrf]").content;

export async function call(method, path, body) {
  const headers = { "X-CSRF-Token": csrf };
  if (body && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const reply = await fetch(path, { method, headers, body });
  if (reply.status === 401 && !path.startsWith("/api/session")) location.assign("/login");
  const result = reply.status === 204 ? {} : await reply.json();
  if (!reply.ok) throw new Error(result.error);
  return result;
}

export function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

export function say(form, text, className) {
  form.querySelector("[role=alert]")?.remove();
  const line = element("p", text, className);
  line.setAttribute("role", "alert");
  if (text) form.append(line);
}

// Runs `work` once at a time, and shows its fault beside the form.
export function onSubmit(selector, work) {
  document.addEventListener("submit", async (event) => {
    const form = event.target;
    if (!form.matches(selector)) return;
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    say(form, "");
    try {
      await work(form);
    } catch (error) {
      say(form, error.message, "fault");
    }
    form.ariaBusy = null;
  });
}

// Swaps parts of the page for what the server renders now.
export async function refresh(...ids) {
  const page = new DOMParser().parseFromString(await (await fetch("")).text(), "text/html");
  for (const id of ids) {
    const [old, fresh] = [document.getElementById(id), page.getElementById(id)];
    if (fresh && !old.isEqualNode(fresh)) old.replaceWith(fresh);
  }
}

function fieldsOf(form) {
  if (form.dataset.body) return JSON.parse(form.dataset.body);
  // An untouched field must not undo what someone else has changed since the page was loaded.
  const wanted = (x) => x.name && !("changedOnly" in form.dataset && x.value === x.defaultValue);
  const inputs = [...form.elements].filter((x) => x.name);
  return inputs.length ? Object.fromEntries(inputs.filter(wanted).map((x) => [x.name, x.value])) : null;
}

onSubmit("[data-api]", async (form) => {
  const { api, ask, then, done, show, save } = form.dataset;
  if (ask && !confirm(ask)) return;
  const result = await call(...api.split(" "), fieldsOf(form));
  if (save) {
    const href = URL.createObjectURL(new Blob([JSON.stringify(result)]));
    Object.assign(document.createElement("a"), { href, download: save }).click();
    say(form, `Saved ${save}.`, "done");
  } else if (done) say(form, `${done} ${show ? result[show] : ""}`, "done");
  else if (then) location.assign(then);
  else location.reload();
});

// The whole dashed area takes a drop, not just its button.
for (const area of document.querySelectorAll(".drop:not(:has([webkitdirectory]))")) {
  for (const name of ["dragover", "dragleave", "drop"]) {
    area.addEventListener(name, (event) => {
      event.preventDefault();
      area.classList.toggle("over", name === "dragover");
      if (name !== "drop") return;
      const input = area.querySelector("input");
      input.files = event.dataTransfer.files;
      input.dispatchEvent(new Event("change", { bubbles: true }));
    });
  }
}
