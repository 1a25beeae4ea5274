// Requests to the console. Users' text only ever reaches the page as textContent.

const PATIENCE_MS = 8000;
const UPLOAD_PATIENCE_MS = 300000;

export class Fault extends Error {
  constructor(message, { status = 0, fields = {}, changes = [] } = {}) {
    super(message);
    Object.assign(this, { status, fields, changes });
  }
}

export async function call(method, path, body, patienceMs) {
  const headers = { "X-CSRF-Token": document.body.dataset.csrf };
  const isUpload = body instanceof FormData;
  if (body && !isUpload) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const signal = AbortSignal.timeout(patienceMs ?? (isUpload ? UPLOAD_PATIENCE_MS : PATIENCE_MS));
  let reply, result;
  try {
    reply = await fetch(path, { method, headers, body, signal });
    result = reply.status === 204 ? {} : await reply.json();
  } catch (error) {
    if (reply && !reply.ok) throw new Fault("The console failed at that. Its log has the cause.");
    if (error.name === "TimeoutError") {
      throw new Fault("The console did not answer in time, so this may not have been done.");
    }
    throw new Fault("The console cannot be reached, so this was not done.");
  }
  if (!reply.ok) throw new Fault(result.error, { ...result, status: reply.status });
  return result;
}

export function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

export function download(name, text, type) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
}

export const clock = (date) => date.toLocaleTimeString([], { hourCycle: "h23" });
