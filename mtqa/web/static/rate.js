// Let a rater score questions by keyboard, mouse or touch. A click on a score never scrolls the page, because a page
// that moved under the pointer would turn the next click into a score on another scale.

import { onKey, showMessage } from "./common.js";
import * as outbox from "./outbox.js";

const { unit } = document.getElementById("rating").dataset;
const forms = [...document.querySelectorAll("form[data-item]")];
const rows = [...document.querySelectorAll(".scale")];
const players = document.querySelector(".pinned");
const nextLink = document.getElementById("next");
let active = 0; // the row that a digit scores; at rows.length, a digit does nothing
let lastForm = forms[0]; // the key N is for the question just scored, although the next row is active

const formOf = (row) => row.closest("form");
const cannotRate = (form) => form.elements.cannot_rate.checked;
const isOpen = (row) => !row.querySelector(":checked") && !cannotRate(formOf(row));
const lacksReason = (form) => cannotRate(form) && !form.elements.note.value.trim();

// Put some or all of a question's fields into its form.
function show(form, { scores = {}, note, cannot_rate }) {
  for (const [scale, score] of Object.entries(scores)) {
    const choices = form.elements[`score-${scale}`];
    if (choices) choices.value = score;
  }
  if (note !== undefined && document.activeElement !== form.elements.note) form.elements.note.value = note;
  if (cannot_rate !== undefined || Object.keys(scores).length) form.elements.cannot_rate.checked = Boolean(cannot_rate);
  form.elements.note.placeholder = cannotRate(form) ? "Say why you cannot rate it" : "A note, if you like";
  nextLink.classList.toggle("main", !rows.some(isOpen) && !forms.some(lacksReason));
}

// An unsent change that is older than the stored rating has been replaced on another device.
function showUnsent(form) {
  const changes = outbox.waiting(form.dataset.item).filter((change) => change.entered_ms >= form.dataset.changed);
  for (const change of [{}, ...changes]) show(form, change);
}

function enter(form, field, delay) {
  outbox.store(form.dataset.item, field, delay);
  show(form, field);
  lastForm = form;
  if (!document.querySelector("#message.bad")) showMessage("");
}

function highlight(place) {
  active = place;
  // A score that kept the focus would get it again when the rater returns to this tab, and take the highlight back.
  const focused = document.activeElement?.closest(".scale");
  if (focused && focused !== rows[place]) document.activeElement.blur();
  rows.forEach((row, own) => row.classList.toggle("active", own === active));
  for (const rubric of rows[active] ? document.querySelectorAll("[data-rubric]") : []) {
    rubric.hidden = rubric.dataset.rubric !== rows[active].dataset.scale;
  }
}

function reveal() {
  document.body.style.setProperty("--players", `${players.offsetHeight}px`); // they cover the top of the window
  // The row comes last, because the form may be taller than the window.
  for (const element of rows[active] ? [formOf(rows[active]), rows[active]] : []) {
    element.scrollIntoView({ block: "nearest" });
  }
}

function moveTo(place) {
  highlight(Math.min(Math.max(place, 0), rows.length - 1));
  lastForm = formOf(rows[active]);
  reveal();
}

// Highlight the next row to score. There is none after the last row, nor with `endsWhenFull` once no score is missing.
function advance(from, endsWhenFull) {
  const next = rows.findIndex((row, place) => place > from && !cannotRate(formOf(row)));
  highlight(next < 0 || (endsWhenFull && !rows.some(isOpen)) ? rows.length : next);
}

function score(place, value, endsWhenFull) {
  enter(formOf(rows[place]), { scores: { [rows[place].dataset.scale]: Number(value) } });
  advance(place, endsWhenFull);
}

function tick(form, isTicked) {
  const place = rows.findIndex((row) => formOf(row) === form);
  enter(form, { cannot_rate: isTicked });
  if (!isTicked) return highlight(place);
  advance(place, true);
  form.elements.note.focus({ preventScroll: true }); // or the reason's letters and digits would act as shortcuts
}

async function leave(link) {
  const place = active;
  highlight(rows.length); // a digit that is typed now is meant for the next page
  if (await outbox.send()) location.assign(link.href);
  else highlight(place);
}

function finish() {
  const [open, unexplained] = [rows.findIndex(isOpen), forms.find(lacksReason)];
  if (unexplained) {
    unexplained.elements.note.focus();
    showMessage("Please say why you cannot rate this question.");
  } else if (open >= 0) {
    moveTo(open);
    showMessage(`This ${unit} still needs a score. To leave it for later, skip it.`);
  } else {
    leave(nextLink);
  }
}

for (const form of forms) {
  const { note, cannot_rate: box } = form.elements;
  note.addEventListener("input", () => enter(form, { note: note.value }, outbox.TYPING_MS));
  note.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    note.blur();
    reveal();
  });
  box.addEventListener("click", (event) => {
    if (event.detail) box.blur(); // so that Space goes on pausing the music after a mouse click
    tick(form, box.checked);
  });
  showUnsent(form);
  form.inert = false; // until now, a click would have looked like a score without being saved
}

rows.forEach((row, place) => {
  row.addEventListener("focusin", () => highlight(place));
  // Unlike "input", "click" also comes for the score that is chosen already, which another device may have changed.
  row.addEventListener("click", ({ target }) => {
    if (target.matches("input")) score(place, target.value, true);
  });
});

document.addEventListener("saved", ({ detail }) => {
  for (const form of forms.filter((own) => own.dataset.item === detail.item_id)) {
    show(form, detail.draft);
    showUnsent(form);
  }
});

for (const link of document.querySelectorAll("#rating aside a")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    if (link === nextLink) finish();
    else leave(link);
  });
}

onKey((key, event) => {
  const physical = key.length === 1 && /^(?:Digit|Numpad)([1-5])$/.exec(event.code)?.[1]; // for AZERTY keyboards
  const digit = /^[1-5]$/.test(key) ? key : physical;
  const form = rows[active] ? formOf(rows[active]) : lastForm;
  if (digit) {
    if (rows[active] && !event.repeat) score(active, digit, rows.some(isOpen)); // a full form can be retyped
    reveal();
  } else if (key === "arrowdown") moveTo(rows[active] ? active + 1 : 0);
  else if (key === "arrowup" || key === "backspace") moveTo(active - 1);
  else if (key === "n") lastForm.elements.note.focus();
  else if (key === "x") event.repeat || tick(form, !cannotRate(form));
  else if (key === "enter" && !event.target.matches("a, button")) finish();
  else return false;
  return true;
});

const firstOpen = rows.findIndex(isOpen);
if (firstOpen > 0) moveTo(firstOpen);
else highlight(firstOpen < 0 ? rows.length : 0); // a stray digit must not change a finished pair
