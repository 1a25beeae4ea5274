// Tones, and speech where the browser has a voice. Someone whose head is turned cannot read.
const NOTE_SEC = 0.11;
const NOTES_HZ = {
  turn_left: [392],
  turn_right: [784, 784],
  look_ahead: [587],
  enter_pin: [587, 587],
  wrong_pin: [220, 220],
  grant: [523, 659, 784],
  deny: [330, 220],
  not_opened: [330, 220],
};
const SILENT = ["idle", "checking", "down", "unpaired"];
const audio = new AudioContext();

// Most browsers play nothing until the page has been touched once.
export function offerSound(button) {
  const update = () => (button.hidden = audio.state === "running");
  audio.addEventListener("statechange", update);
  addEventListener("click", () => audio.resume());
  update();
}

export function announce(what, text) {
  window.speechSynthesis?.cancel();
  if (SILENT.includes(what)) return;
  if (audio.state === "running") (NOTES_HZ[what] ?? []).forEach(playNote);
  if (window.speechSynthesis) {
    const speech = new SpeechSynthesisUtterance(text);
    speech.lang = document.documentElement.lang;
    speechSynthesis.speak(speech);
  }
}

function playNote(hertz, place) {
  const start = audio.currentTime + place * NOTE_SEC;
  const note = new OscillatorNode(audio, { frequency: hertz });
  note.connect(new GainNode(audio, { gain: 0.2 })).connect(audio.destination);
  note.start(start);
  note.stop(start + 0.8 * NOTE_SEC);
}
