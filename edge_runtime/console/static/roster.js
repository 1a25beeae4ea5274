// Previews a roster, applies it, and then enrols the photos that it names.

import { call, download, element } from "./api.js";
import { sendPhoto } from "./enrol.js";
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
const MAX_ATTACHED_BYTES = 45e6;
const MAX_ATTACHED_FILES = 900;
const byId = (id) => document.getElementById(id);
const form = byId("roster");
let digest;
let refusedCsv;
let attached = new Map(); // files, by their paths in the roster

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

// Photos go with the roster, so that a row whose photo is refused changes nothing. When they do not
// all fit in a request, those of rows that change an enrolled person go first.
function photosToAttach(changes) {
  const find = photoFinder();
  const paths = (test) => changes.filter(test).flatMap((change) => change.photos);
  const required = new Set([
    ...paths((x) => x.needs_photo || x.action === "update"),
    ...paths((x) => x.action === "add"),
  ]);
  const photos = new Map();
  let bytes = 0;
  for (const path of new Set([...required, ...paths((x) => x.action === "keep")])) {
    // An empty file stands for one that is missing, so that its row is refused.
    const photo = find(path) ?? (required.has(path) ? new Blob() : null);
    if (!photo || bytes + photo.size > MAX_ATTACHED_BYTES) continue;
    photos.set(path, photo);
    bytes += photo.size;
    if (photos.size === MAX_ATTACHED_FILES) break;
  }
  return photos;
}

function send(digest = "") {
  const body = new FormData(form);
  body.delete("photos");
  for (const [path, photo] of attached) body.append("photos", photo, path.replaceAll("\\", "/"));
  const meanings = [...byId("meanings").querySelectorAll("select")];
  if (meanings.length) {
    body.set("columns", JSON.stringify(Object.fromEntries(meanings.map((x) => [x.dataset.heading, x.value]))));
  }
  body.set("digest", digest);
  return call("POST", "/api/roster", body);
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

function row(change, find) {
  const { label, tone } = ACTIONS[change.action];
  const details = Object.entries(change.fields).map(([key, x]) => `${key.replaceAll("_", " ")}: ${x}`);
  const photos = change.photos.map((path) => (isZip() || find(path) ? path : `${path} (not found)`));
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
  byId("plan").hidden = true;
  if (target.name !== "file") return;
  byId("meanings").replaceChildren();
  byId("columns").hidden = true;
  form.elements.confirm.checked = false;
});

onSubmit("#roster", async () => {
  attached = new Map();
  let plan = await send();
  if (plan.unknown_columns.length) return askAboutColumns(plan);
  if (!isZip()) attached = photosToAttach(plan.changes);
  if (attached.size) plan = await send();
  digest = plan.digest;
  refusedCsv = plan.refused_csv;
  byId("confirm").hidden = !form.elements.confirm.checked && !plan.changes.some((x) => x.action === "held");
  byId("apply").hidden = false;
  byId("download-photos").hidden = true;
  show(plan.changes, `Preview: ${counts(plan.changes) || "no rows"}`);
});

// A spreadsheet would run a cell that starts like a formula.
const cell = (text) => `"${text.replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`;

async function sendPhotos(changes) {
  const find = photoFinder();
  const wanted = changes.filter((x) => x.person_id && ["add", "update", "keep"].includes(x.action));
  const photos = wanted.flatMap((change) => change.photos.map((path) => ({ change, path })));
  const refused = [];
  // A roster may bring back an erased photo only when its held rows were included.
  const fields = { from_roster: String(!form.elements.confirm.checked) };
  for (const [index, { change, path }] of photos.entries()) {
    byId("summary").textContent = `Enrolling photo ${index + 1} of ${photos.length}. Keep this page open.`;
    const result = find(path)
      ? await sendPhoto(change.person_id, find(path), fields).catch((fault) => fault)
      : { message: "it is not in the folder that was chosen" };
    if (result.status === "enrolled") continue;
    refused.push({ ...change, action: "fault", fields: {}, photos: [], path, message: `${path}: ${result.message}` });
  }
  return refused;
}

onSubmit("#apply", async (apply) => {
  const { changes, refused_csv: refusedRows } = await send(digest);
  apply.hidden = true;
  const photos = await sendPhotos(changes);
  const isRefused = ({ action }) => action === "fault" || action === "held";
  const rows = changes.filter(isRefused);
  refusedCsv = refusedRows;
  const lines = photos.map((x) => [x.person, x.path, x.message].map(cell).join(","));
  byId("download-photos").hidden = !photos.length;
  byId("download-photos").onclick = () => {
    download("refused-photos.csv", ["\ufeffname,photo,problem", ...lines].join("\r\n"), "text/csv");
  };
  const refused = rows.length + photos.length;
  const heading = refused ? `Only partly applied: ${refused} refused` : "The roster is applied.";
  show([...rows, ...photos, ...changes.filter((x) => !isRefused(x))], heading);
});

byId("download").addEventListener("click", () => download("refused.csv", refusedCsv, "text/csv"));
