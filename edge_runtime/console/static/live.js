// Keeps the picture, the aiming help and the latest decisions fresh.

import { call, refresh } from "./forms.js";

const view = document.getElementById("view");
const [image, caption] = view.children;
const { door } = view.dataset;

function aim(face) {
  const advice = face ? (face.flaw ? `Not usable: ${face.flaw}.` : "This face is usable.") : "No face in view.";
  document.getElementById("advice").textContent = advice;
  for (const key of ["width_px", "exposure", "sharpness"]) {
    const output = document.getElementById(key);
    output.value = face?.[key] ?? "";
    output.nextElementSibling.value = face?.[key] ?? 0;
  }
}

async function watch() {
  let preview;
  try {
    if (!document.hidden) preview = await call("GET", `/api/doors/${door}/preview`);
    if (preview) image.src = `data:image/jpeg;base64,${preview.image}`;
  } catch (error) {
    caption.textContent = error.message;
  }
  // An old picture must not pass for a live one.
  image.hidden = !preview;
  caption.hidden = Boolean(preview);
  aim(preview?.faces[0]);
  setTimeout(watch, preview ? 200 : 1000);
}

let due;
function soon() {
  due ??= setTimeout(() => refresh("events", "health").finally(() => (due = null)), 100);
}

const stream = new EventSource("/api/events/stream");
stream.onopen = soon;
stream.onmessage = ({ data }) => JSON.parse(data).door === door && soon();
setInterval(() => document.hidden || soon(), 5000);
watch();
