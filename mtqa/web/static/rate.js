// Let a rater score questions from the keyboard.

import { onKey, showMessage } from "./common.js";
import * as outbox from "./outbox.js";

const { rater, unit } = document.getElementById("rating").dataset;
const forms = [...document.querySelectorAll("form[data-item]")];
const rows = [...document.querySelectorAll(".scale")];
const players = document.querySelector(".pinned");
const nextLink = document.getElementById("next");
let active = 0;
let noteRow = 0; // a note goes to the question of the row just scored, although the next row is active

const scoreIn = (row) => Number(row.querySelector(":checked")?.value ?? 0);
const isScored = (row) => scoreIn(row) > 0;
// A rating has the scores on a profile's own criteria in an object of their own.
const scoresFor = (row, rating) => ("own" in row.dataset ? (rating.other_scores ??= {}) : rating);

function store(form, delay = 0) {
  const rating = { item_id: form.dataset.item, rater, note: form.elements.note.value };
  for (const row of form.querySelectorAll(".scale")) scoresFor(row, rating)[row.dataset.scale] = scoreIn(row);
  outbox.store(rating, delay);
  nextLink.classList.toggle("main", rows.every(isScored));
}

function move(to, from) {
  active = Math.min(Math.max(to, 0), rows.length - 1);
  noteRow = from ?? active;
  rows.forEach((row, place) => row.classList.toggle("active", place === active));
  for (const rubric of document.querySelectorAll("[data-rubric]")) {
    rubric.hidden = rubric.dataset.rubric !== rows[active].dataset.scale;
  }
  document.body.style.setProperty("--players", `${players.offsetHeight}px`); // they cover the top of the window
  rows[active].closest("form").scrollIntoView({ block: "nearest" });
  rows[active].scrollIntoView({ block: "nearest" }); // the form may be taller than the window
}

function score(value) {
  rows[active].querySelector(`[value="${value}"]`).checked = true;
  store(rows[active].closest("form"));
  move(active + 1, active);
}

for (const form of forms) {
  const stored = outbox.stored(form.dataset.item, rater);
  if (stored) form.elements.note.value = stored.note;
  for (const row of stored ? form.querySelectorAll(".scale") : []) {
    form.elements[`score-${row.dataset.scale}`].value = scoresFor(row, stored)[row.dataset.scale];
  }
  form.addEventListener("input", (event) => store(form, event.target.matches("textarea") ? outbox.TYPING_MS : 0));
  form.elements.note.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    event.target.blur();
  });
}

rows.forEach((row, place) => {
  row.addEventListener("focusin", () => move(place));
  row.addEventListener("input", () => move(place + 1, place));
});

nextLink.addEventListener("click", async (event) => {
  event.preventDefault();
  const open = rows.findIndex((row) => !isScored(row));
  if (open >= 0) {
    move(open);
    showMessage(`This ${unit} still needs a score. To leave it for later, skip it.`);
  } else if (await outbox.send()) {
    location.assign(nextLink.href);
  }
});

onKey((key, event) => {
  const digit = /^(?:Digit|Numpad)([1-5])$/.exec(event.code)?.[1]; // the physical key, for AZERTY keyboards
  if (/^[1-5]$/.test(key) || (digit && key.length === 1)) event.repeat || score(/^[1-5]$/.test(key) ? key : digit);
  else if (key === "arrowdown") move(active + 1);
  else if (key === "arrowup" || key === "backspace") move(active - 1);
  else if (key === "n") rows[noteRow].closest("form").elements.note.focus();
  else if (key === "enter" && !event.target.matches("a, button")) nextLink.click();
  else return false;
  return true;
});

nextLink.classList.toggle("main", rows.every(isScored));
move(rows.findIndex((row) => !isScored(row)));
