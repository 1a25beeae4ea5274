// Draws the zone on the camera's picture, and lets it be dragged out there.

import { element } from "./api.js";

const MIN_SHARE = 0.05;
const picture = document.querySelector("#view .picture");
const box = picture.appendChild(element("div", "", "zone"));
const input = () => document.querySelector("[name=zone]");
let start;

function draw() {
  const [left, top, right, bottom] = input().value.split(",").map(Number);
  box.style.inset = [top, 1 - right, 1 - bottom, left].map((share) => `${100 * share}%`).join(" ");
}

function shareAt(event) {
  const { left, top, width, height } = picture.getBoundingClientRect();
  const shares = [(event.clientX - left) / width, (event.clientY - top) / height];
  return shares.map((share) => Math.min(1, Math.max(0, share)));
}

picture.addEventListener("pointerdown", (event) => {
  start = shareAt(event);
  picture.setPointerCapture(event.pointerId);
});

picture.addEventListener("pointermove", (event) => {
  if (!picture.hasPointerCapture(event.pointerId)) return;
  const [x, y] = shareAt(event);
  if (Math.abs(x - start[0]) < MIN_SHARE || Math.abs(y - start[1]) < MIN_SHARE) return;
  const corners = [Math.min(x, start[0]), Math.min(y, start[1]), Math.max(x, start[0]), Math.max(y, start[1])];
  input().value = corners.map((share) => share.toFixed(2)).join(", ");
  input().dispatchEvent(new Event("input", { bubbles: true }));
});

document.addEventListener("input", draw);
picture.querySelector("img").addEventListener("load", draw);
