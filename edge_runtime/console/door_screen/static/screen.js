// Follows the door, and shows one thing at a time: a prompt, a result, or that the door is down.
import { askDoor, Unpaired } from "./door.js";
import { PinPad } from "./pad.js";
import { announce, offerSound } from "./sound.js";
import { loadWords } from "./words.js";

const POLL_MS = 80;
const PREVIEW_MS = 120;
const RETRY_MS = 1000;
const RESULT_SEC = 4;

const words = await loadWords();
const preview = document.getElementById("preview");
const pad = new PinPad((digits) => askDoor("pin", digits).catch(() => show("down")));
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

function show(what, name = "") {
  const heading = document.getElementById("words");
  // A function, since a name may hold the $ signs that replace() would act on.
  const text = (words[what] ?? words.idle).replace("{name}", () => name);
  if (document.body.dataset.showing === what && heading.textContent === text) return;
  document.body.dataset.showing = what;
  heading.textContent = text;
  for (const path of document.querySelectorAll("#sign path")) {
    path.classList.toggle("shown", path.classList.contains(what));
  }
  // A name is shown, and never called out.
  announce(what, what === "grant" ? words.grant_spoken : text);
}

function showState(state) {
  const result = state.result?.age_sec < RESULT_SEC && !state.prompt ? state.result : null;
  pad.follow(state.ready, state.pin_wanted, result);
  if (result) show(result.outcome, result.name ?? "");
  else if (!state.ready) show("down");
  else if (state.pin_checking) show("checking");
  else if (state.pin_wrong && state.pin_wanted) show("wrong_pin");
  else if (pad.isOpen) show("enter_pin");
  else show(state.prompt ?? "idle");
}

async function followDoor() {
  for (;;) {
    try {
      showState(await askDoor("state"));
      await pause(POLL_MS);
    } catch (error) {
      pad.follow(false, false, null);
      show(error instanceof Unpaired ? "unpaired" : "down");
      await pause(RETRY_MS);
    }
  }
}

// Apart from the prompts, so that a slow picture never delays one.
async function followCamera() {
  for (;;) {
    const state = await askDoor("state?image=true").catch(() => null);
    preview.hidden = !state?.image;
    if (state?.image) preview.src = `data:image/jpeg;base64,${state.image}`;
    await pause(state ? PREVIEW_MS : RETRY_MS);
  }
}

function keepAwake() {
  if (!document.hidden) navigator.wakeLock?.request("screen").catch(() => {});
}

document.addEventListener("visibilitychange", keepAwake);
keepAwake();
offerSound(document.getElementById("sound"));
followDoor();
followCamera();
