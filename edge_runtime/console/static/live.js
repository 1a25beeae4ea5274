// Keeps the camera's picture and the aiming help fresh.

import { call, clock } from "./api.js";

const EVERY_MS = 200;
const RETRY_MS = 700;
const PATIENCE_MS = 2000;
let shownAt;

function aim(face, hasPicture) {
  const advice = document.getElementById("advice");
  if (!advice) return;
  if (!face) advice.textContent = hasPicture ? "No face is in view." : "There is no picture.";
  else advice.textContent = face.flaw ? `Not usable: ${face.flaw}.` : "This face is usable.";
  for (const key of ["width_px", "exposure", "sharpness"]) {
    if (!document.getElementById(key)) continue; // the set-up guide has no gauges
    document.getElementById(key).textContent = face?.[key] ?? "";
    document.getElementById(`${key}-meter`).value = face?.[key] ?? 0;
  }
}

async function show(view) {
  const image = view.querySelector("img");
  const caption = view.querySelector("figcaption");
  let preview;
  try {
    preview = await call("GET", view.dataset.source, null, PATIENCE_MS);
    image.src = `data:image/jpeg;base64,${preview.image}`;
    await image.decode();
    view.style.setProperty("--ratio", image.naturalWidth / image.naturalHeight);
    image.hidden = false;
    shownAt = new Date();
  } catch (fault) {
    // An old picture must not pass for a live one.
    const cause = fault.status ? fault.message : "The console cannot be reached.";
    caption.textContent = image.hidden ? cause : `Old picture, from ${clock(shownAt)}. ${cause}`;
  }
  view.classList.toggle("old", !preview);
  caption.hidden = Boolean(preview);
  aim(preview?.faces[0], Boolean(preview));
  return Boolean(preview);
}

async function watch() {
  const view = document.getElementById("view");
  if (document.hidden) view?.classList.add("old");
  const live = view && !document.hidden && (await show(view));
  setTimeout(watch, live ? EVERY_MS : RETRY_MS);
}

watch();
