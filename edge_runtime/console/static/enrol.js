// Enrols photos one at a time, and says what became of each.

import { call, element, onSubmit, refresh } from "./forms.js";

export async function enrol(fields, photo) {
  const body = new FormData();
  for (const [key, value] of Object.entries({ ...fields, photo })) body.set(key, value);
  const result = await call("POST", "/api/enrolments", body).catch(({ message }) => ({ message }));
  const good = result.status === "enrolled";
  const text = good ? `enrolled as ${result.person}` : `refused: ${result.message}`;
  report(`${photo.name}: ${text}`, good);
  return good;
}

export function report(text, good) {
  document.getElementById("results").append(element("li", text, good ? "done" : "fault"));
}

onSubmit("#enrol", async (form) => {
  const fields = Object.fromEntries(new FormData(form));
  document.getElementById("results").replaceChildren();
  let all = true;
  for (const photo of form.elements.photo.files) all = (await enrol(fields, photo)) && all;
  if (all) form.reset();
  await refresh("listing");
});
