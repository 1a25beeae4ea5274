// The PIN pad. It opens when the door asks for a PIN, or when someone chooses to give one.
const MAX_DIGITS = 32;
const IDLE_MS = 10000;

export class PinPad {
  constructor(send) {
    this.form = document.getElementById("pad");
    this.opener = document.getElementById("use-pin");
    this.digits = "";
    this.touchedAt = -Infinity;
    this.grants = null;

    this.opener.addEventListener("click", () => this.type(""));
    for (const key of this.form.querySelectorAll("button[value]")) {
      key.addEventListener("click", () => this.type(this.digits + key.value));
    }
    this.form.addEventListener("reset", () => (this.digits ? this.type("") : this.close()));
    this.form.addEventListener("submit", (event) => {
      event.preventDefault();
      if (this.digits) send(this.digits);
      this.close();
    });
    addEventListener("keydown", (event) => this.press(event));
  }

  get isOpen() {
    return !this.form.hidden;
  }

  follow(ready, wanted, result) {
    // Half a PIN is never left for the next person.
    const idle = performance.now() - this.touchedAt > IDLE_MS;
    const justGranted = result?.outcome === "grant" && result.count !== this.grants;
    if (justGranted) this.grants = result.count;
    if (!ready || idle || justGranted) this.close();
    this.form.hidden = !(ready && (wanted || this.touchedAt > -Infinity));
    this.opener.hidden = !ready || this.isOpen;
  }

  press(event) {
    if (/^[0-9]$/.test(event.key)) this.type(this.digits + event.key);
    else if (event.key === "Backspace") this.type(this.digits.slice(0, -1));
    else if (event.key === "Escape") this.close();
    else if (event.key === "Enter" && this.digits && !this.form.contains(event.target)) {
      this.form.requestSubmit();
    } else return;
    event.preventDefault();
  }

  type(digits) {
    this.digits = digits.slice(0, MAX_DIGITS);
    this.touchedAt = performance.now();
    document.getElementById("dots").textContent = "●".repeat(this.digits.length);
  }

  close() {
    this.type("");
    this.touchedAt = -Infinity;
  }
}
