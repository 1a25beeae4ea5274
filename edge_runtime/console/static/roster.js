// Sends the photos that a roster names, previews it, and applies it.

import { call, download, element, Fault } from "./api.js";
import { onSubmit } from "./forms.js";

const ACTIONS = {
  fault: { label: "Refused", tone: "bad" },
  held: { label: "Held back", tone: "waiting" },
  disable: { label: "Revoke", tone: "bad" },
  add: { label: "Add", tone: "good" },
  update: { label: "Update", tone: "info" },
  keep: { label: "Keep", tone: "" },
};
const SHOWN_ROWS = 1000;
const MAX_REQUEST_BYTES = 45e6;
const BATCH_FILES = 50;
const PATIENCE_MS = 3600e3; // thousands of people take minutes on a small board
const byId = (id) => document.getElementById(id);
const form = byId("roster");
let digest;
let refusedCsv;
let edited; // whether the form has changed since the preview began
let upload; // the console's name for the photos that it holds

const chosenPhotos = () => [...form.elements.photos.files];
const isZip = () => /\.zip$/i.test(form.elements.file.files[0].name); // it holds its own photos
const parts = (path) => path.normalize().toLowerCase().split(/[\\/]/).filter((x) => x !== ".");

// Finds the one file whose path ends as the roster's does. Two such could be two people's.
function photoFinder() {
  const byName = Map.groupBy(chosenPhotos(), (file) => parts(file.name)[0]);
  return (path) => {
    const wanted = parts(path).reverse();
    const fits = (byName.get(wanted[0]) ?? []).filter((file) => {
      const own = parts(file.webkitRelativePath).reverse();
      return wanted.slice(0, own.length).every((part, index) => part === own[index]);
    });
    return fits.length === 1 ? fits[0] : null;
  };
}

// A browser sends no file that was saved again after it was chosen, and blames the network.
async function requireUnchanged(file, input) {
  try {
    await file.slice(0, 1).arrayBuffer();
  } catch {
    input.value = ""; // or else choosing the same path again would count as no change
    byId("plan").hidden = true;
    throw new Fault(`${file.name} was changed or moved after you chose it. Choose it again, and preview.`);
  }
}

function* batches(photos) {
  let batch = [];
  let bytes = 0;
  for (const photo of photos) {
    if (batch.length === BATCH_FILES || bytes + photo.file.size > MAX_REQUEST_BYTES) {
      yield batch;
      batch = [];
      bytes = 0;
    }
    batch.push(photo);
    bytes += photo.file.size;
  }
  if (batch.length) yield batch;
}

// Every photo is judged before any row is applied. Returns whether there were any left to send.
async function sendPhotos(changes, sent) {
  const find = photoFinder();
  const photos = [...new Set(changes.flatMap((change) => change.photos))]
    .map((path) => ({ path, file: find(path) }))
    .filter(({ path, file }) => file && file.size <= MAX_REQUEST_BYTES && !sent.has(path));
  const total = sent.size + photos.length;
  try {
    for (const batch of batches(photos)) {
      byId("progress").textContent = `Checking photo ${sent.size + 1} of ${total}. Keep this page open.`;
      const body = new FormData();
      body.set("upload", upload);
      for (const { path, file } of batch) {
        await requireUnchanged(file, form.elements.photos);
        body.append("photos", file, path.replaceAll("\\", "/"));
        sent.add(path);
      }
      ({ upload } = await call("POST", "/api/roster/photos", body));
    }
  } finally {
    byId("progress").textContent = "";
  }
  return photos.length > 0;
}

async function send(digest = "") {
  await requireUnchanged(form.elements.file.files[0], form.elements.file);
  const body = new FormData(form);
  body.delete("photos");
  body.set("upload", upload);
  body.set("require_photos", "true");
  const meanings = [...byId("meanings").querySelectorAll("select")];
  if (meanings.length) {
    body.set("columns", JSON.stringify(Object.fromEntries(meanings.map((x) => [x.dataset.heading, x.value]))));
  }
  body.set("digest", digest);
  return call("POST", "/api/roster", body, PATIENCE_MS);
}

function askAboutColumns({ unknown_columns: headings, column_choices: choices }) {
  for (const heading of headings) {
    const select = Object.assign(element("select"), { required: true });
    select.dataset.heading = heading;
    select.append(new Option("Choose…", ""), ...choices.map((x) => new Option(x.replaceAll("_", " "), x)));
    const field = byId("meanings").appendChild(element("div", "", "field"));
    field.appendChild(element("label", `Column “${heading}”`)).append(select);
  }
  byId("columns").hidden = false;
  byId("meanings").querySelector("select:invalid").focus();
}

function withFlaw(path, file) {
  if (!file) return `${path} (not found)`;
  return file.size > MAX_REQUEST_BYTES ? `${path} (over ${MAX_REQUEST_BYTES / 1e6} MB)` : path;
}

function row(change, find) {
  const { label, tone } = ACTIONS[change.action];
  const details = Object.entries(change.fields).map(([key, x]) => `${key.replaceAll("_", " ")}: ${x}`);
  const photos = change.photos.map((path) => (isZip() ? path : withFlaw(path, find(path))));
  const line = element("tr");
  line.insertCell().append(element("span", label, `tag ${tone}`));
  line.insertCell().append(element("bdi", change.person));
  const cell = element("td", [change.message, ...details, ...photos].filter(Boolean).join("; "), "wide");
  for (const warning of change.warnings ?? []) cell.append(" ", element("span", warning, "tag waiting"));
  line.append(cell);
  return line;
}

function show(changes, heading) {
  const find = photoFinder();
  const worthShowing = changes.filter((x) => x.action !== "keep" || x.message || x.warnings?.length);
  byId("changes").replaceChildren(...worthShowing.slice(0, SHOWN_ROWS).map((x) => row(x, find)));
  byId("more").hidden = worthShowing.length <= SHOWN_ROWS;
  byId("download").hidden = !refusedCsv;
  byId("plan").hidden = false;
  byId("summary").textContent = heading;
  byId("summary").focus();
}

function counts(changes) {
  const groups = Object.groupBy(changes, ({ action }) => action);
  const present = Object.keys(ACTIONS).filter((action) => groups[action]);
  return present.map((action) => `${ACTIONS[action].label} ${groups[action].length}`).join(", ");
}

form.addEventListener("input", ({ target }) => {
  edited = true;
  byId("plan").hidden = true;
  if (target.name !== "file") return;
  byId("meanings").replaceChildren();
  byId("columns").hidden = true;
  form.elements.confirm.checked = false;
});

onSubmit("#roster", async () => {
  upload = "";
  edited = false;
  byId("plan").hidden = true;
  let plan = await send();
  if (plan.unknown_columns.length) return askAboutColumns(plan);
  // A row that its photo clears can clear another, such as by giving up a card.
  const sent = new Set();
  while (!isZip() && (await sendPhotos(plan.changes, sent))) plan = await send();
  if (edited) throw new Fault("You changed the form during the preview. Preview it again.");
  digest = plan.digest;
  refusedCsv = plan.refused_csv;
  byId("confirm").hidden = !form.elements.confirm.checked && !plan.changes.some((x) => x.action === "held");
  byId("apply").hidden = false;
  show(plan.changes, `Preview: ${counts(plan.changes) || "no rows"}`);
});

onSubmit("#apply", async (apply) => {
  const plan = await send(digest).catch((fault) => {
    if (fault.status === 409) byId("plan").hidden = true; // this preview can never be applied
    throw fault;
  });
  apply.hidden = true;
  refusedCsv = plan.refused_csv;
  const refused = plan.changes.filter(({ action }) => action === "fault" || action === "held").length;
  show(plan.changes, refused ? `Only partly applied: ${refused} refused` : "The roster is applied.");
});

byId("download").addEventListener("click", () => download("refused.csv", refusedCsv, "text/csv"));
