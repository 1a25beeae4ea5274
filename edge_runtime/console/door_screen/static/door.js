// Calls to the door, under this screen's credential.
const KEY = "nightgate-screen";
const TIMEOUT_MS = 2000;

export class Unpaired extends Error {}

// The link's secret leaves the address bar, where anyone at the door could read it.
function takeSecret() {
  if (!location.hash) return;
  localStorage.setItem(KEY, encodeURIComponent(location.hash.slice(1)));
  history.replaceState(null, "", location.pathname);
}
addEventListener("hashchange", takeSecret);
takeSecret();

export async function askDoor(path, body) {
  const patience = new AbortController();
  const timer = setTimeout(() => patience.abort(), TIMEOUT_MS);
  try {
    const reply = await fetch(path, {
      method: body ? "POST" : "GET",
      body,
      headers: { Authorization: `Bearer ${localStorage.getItem(KEY)}` },
      signal: patience.signal,
    });
    if (reply.status === 401) throw new Unpaired();
    if (!reply.ok) throw new Error(reply.statusText);
    return await reply.json();
  } finally {
    clearTimeout(timer);
  }
}
