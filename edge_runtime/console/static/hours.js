// Turns the rows of groups and hours into one door's schedules.

import { call, onSubmit } from "./forms.js";

onSubmit("#hours", async (form) => {
  const fields = new FormData(form);
  const schedules = Object.create(null);
  fields.getAll("group").forEach((text, index) => {
    const group = text.trim();
    const windows = fields.getAll("windows")[index].split(";").map((x) => x.trim()).filter(Boolean);
    if (group) schedules[group] = [...(schedules[group] ?? []), ...windows];
  });
  const body = { schedules, time_zone: fields.get("time_zone") };
  await call("PUT", `/api/doors/${form.dataset.door}/hours`, body);
  location.reload();
});
