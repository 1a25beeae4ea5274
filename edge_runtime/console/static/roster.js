// Previews a roster, applies it, and then enrols the photos that it names.

import { enrol, report } from "./enrol.js";
import { call, element, onSubmit } from "./forms.js";

const ACTIONS = { fault: "Skip", disable: "Disable", add: "Add", update: "Update", keep: "Keep" };
const TAGS = { fault: "deny", disable: "deny", add: "grant" };
const form = document.getElementById("roster");
const section = document.getElementById("plan");
let digest;

function send(digest = "") {
  const body = new FormData(form);
  body.delete("photos");
  body.set("digest", digest);
  return call("POST", "/api/roster", body);
}

const parts = (path) => path.normalize().toLowerCase().split(/[\\/]/).filter((x) => x !== ".");

// Finds the one file whose path ends as the roster's does. Two such could be two people's.
function photoFinder() {
  const byName = new Map();
  for (const file of form.elements.photos.files) {
    const name = parts(file.name)[0];
    byName.set(name, [...(byName.get(name) ?? []), file]);
  }
  return (path) => {
    const wanted = parts(path).reverse();
    const fits = (byName.get(wanted[0]) ?? []).filter((file) => {
      const own = parts(file.webkitRelativePath).reverse();
      return wanted.slice(0, own.length).every((part, index) => part === own[index]);
    });
    return fits.length === 1 ? fits[0] : null;
  };
}

function row(change, find) {
  const details = Object.entries(change.fields).map(([key, x]) => `${key.replace("_", " ")}: ${x}`);
  const photos = change.photos.map((path) => (find(path) ? path : `${path} (not found)`));
  const line = document.createElement("tr");
  line.insertCell().append(element("span", ACTIONS[change.action], `tag ${TAGS[change.action]}`));
  line.insertCell().append(element("bdi", change.person));
  line.append(element("td", [change.message, ...details, ...photos].filter(Boolean).join("; "), "wide"));
  return line;
}

form.addEventListener("change", () => (section.hidden = true));

onSubmit("#roster", async () => {
  const plan = await send();
  const find = photoFinder();
  const groups = Object.keys(ACTIONS).map((x) => plan.changes.filter(({ action }) => action === x));
  const counts = groups.filter((x) => x.length).map((x) => `${ACTIONS[x[0].action]} ${x.length}`);
  const body = section.querySelector("tbody");
  body.replaceChildren();
  for (const change of groups.flat()) {
    if (change.action !== "keep" || change.message) body.append(row(change, find));
  }
  digest = plan.digest;
  document.getElementById("results").replaceChildren();
  section.hidden = document.getElementById("apply").hidden = false;
  section.querySelector("h2").textContent = counts.join(", ");
  section.querySelector("h2").focus();
});

onSubmit("#apply", async (apply) => {
  const { changes } = await send(digest);
  const find = photoFinder();
  apply.hidden = true;
  for (const { person, photos } of changes) {
    for (const photo of photos.map(find).filter(Boolean)) await enrol({ name: person }, photo);
  }
  report("The roster is applied.", true);
});
