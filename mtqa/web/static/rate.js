// Rating from the keyboard. Each score stays in the browser's storage until the server has it on its disk,
// so neither a closed tab nor a stopped server loses one.

import { onKey, post, tell } from "./common.js";

const RETRY_MS = 2000;
const TYPING_MS = 600;
const rater = document.getElementById("rating").dataset.rater;
const forms = [...document.querySelectorAll("form[data-item]")];
const rows = [...document.querySelectorAll(".scale")];
const scales = [...new Set(rows.map((row) => row.dataset.scale))];
const onward = document.getElementById("onward");
const prefix = `mtqa-rating ${document.body.dataset.workspace} `;
let active = 0;
let noted = 0; // the row whose question a note is for: the one just scored, though the mark has moved on
let sending = Promise.resolve();
let timer;

const keyOf = (form) => `${prefix}${form.dataset.item} ${rater.toLowerCase()}`;
const isWhole = (rating) => scales.every((scale) => rating[scale]);
const isScored = (row) => Boolean(row.querySelector(":checked"));
const unsent = () =>
  Object.entries(localStorage).filter(([key, text]) => key.startsWith(prefix) && isWhole(JSON.parse(text)));

function keep(form, delay = 0) {
  const rating = { item_id: form.dataset.item, rater, note: form.elements.note.value };
  for (const scale of scales) rating[scale] = Number(form.elements[scale].value);
  localStorage.setItem(keyOf(form), JSON.stringify(rating));
  onward.classList.toggle("main", rows.every(isScored));
  if (isWhole(rating)) report("Saving…");
  clearTimeout(timer);
  timer = setTimeout(send, delay);
}

function report(text, isBad = false) {
  Object.assign(document.getElementById("saving"), { textContent: text, className: isBad ? "rejected" : "" });
}

// One at a time, so that a correction cannot overtake what it corrects. Resolves to whether all is saved.
function send() {
  return (sending = sending.then(async () => {
    let fault = null;
    for (const [key, text] of unsent()) {
      try {
        await post("/ratings", text);
        if (localStorage.getItem(key) === text) localStorage.removeItem(key);
      } catch (error) {
        fault = error;
      }
    }
    clearTimeout(timer);
    if (fault || unsent().length) timer = setTimeout(send, fault ? RETRY_MS : TYPING_MS);
    tell(fault ? `Your scores are kept in this browser, and will be sent again. ${fault.message}` : "", true);
    report(fault ? "Not saved yet" : unsent().length ? "Saving…" : "All saved", Boolean(fault));
    return !fault || fault.status < 500;
  }));
}

function move(to, from) {
  active = Math.min(Math.max(to, 0), rows.length - 1);
  noted = from ?? active;
  rows.forEach((row, place) => row.classList.toggle("active", place === active));
  for (const rubric of document.querySelectorAll("[data-rubric]")) {
    rubric.hidden = rubric.dataset.rubric !== rows[active].dataset.scale;
  }
  rows[active].closest("form").scrollIntoView({ block: "nearest" });
}

function score(value) {
  rows[active].querySelector(`[value="${value}"]`).checked = true;
  keep(rows[active].closest("form"));
  move(active + 1, active);
}

for (const form of forms) {
  const kept = JSON.parse(localStorage.getItem(keyOf(form)));
  for (const name of kept ? [...scales, "note"] : []) form.elements[name].value = kept[name];
  form.addEventListener("input", (event) => keep(form, event.target.matches("textarea") ? TYPING_MS : 0));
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

onward.addEventListener("click", async (event) => {
  event.preventDefault();
  const open = rows.findIndex((row) => !isScored(row));
  if (open >= 0) {
    move(open);
    tell("This pair still needs a score. To leave it for later, skip it.");
  } else if (await send()) {
    location.assign(onward.href);
  }
});

onKey((key, event) => {
  const digit = /^(?:Digit|Numpad)([1-5])$/.exec(event.code)?.[1]; // by place, as on an AZERTY keyboard
  if (/^[1-5]$/.test(key) || (digit && key.length === 1)) event.repeat || score(/^[1-5]$/.test(key) ? key : digit);
  else if (key === "arrowdown") move(active + 1);
  else if (key === "arrowup" || key === "backspace") move(active - 1);
  else if (key === "n") rows[noted].closest("form").elements.note.focus();
  else if (key === "enter" && !event.target.matches("a, button")) onward.click();
  else return false;
  return true;
});

onward.classList.toggle("main", rows.every(isScored));
move(rows.findIndex((row) => !isScored(row)));
send();
