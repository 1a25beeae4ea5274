// Enrols photos one at a time, and says what became of each.

import { call, element, Fault } from "./api.js";
import { markSent, onSubmit, settle } from "./forms.js";

// The first photo of a new person makes them. Later ones go to that person by id.
async function sendPhoto(personId, photo, fields) {
  const body = new FormData();
  for (const [key, value] of Object.entries({ ...fields, photo })) body.set(key, value);
  return call("POST", personId ? `/api/people/${personId}/photos` : "/api/enrolments", body);
}

function report(photo, result) {
  const enrolled = result.status === "enrolled";
  const line = element("li", `${photo.name}: `, `notice ${enrolled ? "good" : "bad"}`);
  if (enrolled) {
    const link = Object.assign(element("a", result.person), { href: `/people/${result.person_id}` });
    line.append("enrolled as ", link);
  } else line.append(`refused: ${result.message} `);
  document.getElementById("results").append(line);
  return line;
}

// Twins and look-alikes can be enrolled, once someone has said that they are two people.
function offerLookAlike(line, form, name) {
  const button = element("button", `This is not ${name}. Enrol them as a look-alike`, "plain");
  button.addEventListener("click", () => {
    form.dataset.differentPerson = "true";
    form.requestSubmit();
  });
  line.append(button);
}

onSubmit("#enrol", async (form) => {
  const results = document.getElementById("results");
  const confirmed = { different_person: form.dataset.differentPerson ?? "false" };
  delete form.dataset.differentPerson;
  const newPerson = { ...Object.fromEntries(new FormData(form)), new: "true", ...confirmed };
  const warnings = new Set();
  let personId = form.dataset.person;
  let anyEnrolled = false;
  results.replaceChildren();
  markSent(form);
  for (const photo of form.elements.photo.files) {
    const result = await sendPhoto(personId, photo, personId ? confirmed : newPerson);
    if (result.reason === "name_taken") {
      throw new Fault(result.message, { fields: { name: `Not enrolled: ${result.message}.` } });
    }
    const line = report(photo, result);
    if (result.status === "enrolled") {
      personId = result.person_id;
      anyEnrolled = true;
      for (const warning of result.warnings) warnings.add(warning);
    } else if (result.look_alike && !anyEnrolled) offerLookAlike(line, form, result.look_alike);
  }
  results.append(...[...warnings].map((text) => element("li", text, "notice waiting")));
  if (anyEnrolled) await settle(form);
  else form.dataset.dirty = "";
});
