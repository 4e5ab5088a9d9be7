// This script runs on every page. It handles shortcuts, remembers the user's name, submits forms, and lets only one
// track or clip play at a time.

import { audioFault, isTyping, onKey, post, showMessage } from "./common.js";

const DOUBLE_TAP_MS = 500;

onKey((key) => {
  const target = [...document.querySelectorAll("[data-key]")].find((element) => element.dataset.key === key);
  if (target) target.matches("a") ? target.click() : target.focus();
  return Boolean(target);
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && isTyping(event.target)) event.target.blur();
});

const nameFields = document.querySelectorAll("[data-remember]");
for (const input of nameFields) {
  input.value ||= localStorage.getItem("mtqa-name") ?? "";
  input.addEventListener("input", () => {
    localStorage.setItem("mtqa-name", input.value);
    for (const other of nameFields) if (other !== input) other.value = input.value;
  });
}

for (const form of document.querySelectorAll("form[data-post]")) {
  // Enter in a text field would press the form's first button, and so make a decision that nobody chose.
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.target.matches("input, select") && form.querySelector("[name=action]")) {
      event.preventDefault();
    }
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const { sheet, ...fields } = Object.fromEntries(new FormData(form, event.submitter));
    const url = form.dataset.post;
    form.inert = true;
    try {
      const done = sheet
        ? await post(`${url}?${new URLSearchParams({ name: sheet.name, ...fields })}`, sheet, { type: "text/csv" })
        : await post(url, JSON.stringify(fields));
      sessionStorage.setItem("mtqa-message", done.message ?? "");
      if (done.is_warning) sessionStorage.setItem("mtqa-warning", "yes");
      form.reset();
      if (done.location) location.replace(done.location);
      else location.reload();
    } catch (error) {
      form.inert = false;
      showMessage(error.message, true);
    }
  });
}

// After Back, a browser may show a page as it was left, from before the latest ratings and overrides.
addEventListener("pageshow", (event) => event.persisted && location.reload());

const sounds = document.querySelectorAll("audio");
for (const audio of sounds) {
  audio.addEventListener("play", () => sounds.forEach((other) => other !== audio && other.pause()));
  if (audio.controls) audio.addEventListener("error", async () => showMessage(await audioFault(audio.src), true));
}

showMessage(sessionStorage.getItem("mtqa-message") ?? "", "mtqa-warning" in sessionStorage);
for (const key of ["mtqa-message", "mtqa-warning"]) sessionStorage.removeItem(key);
// A message may cover a form's buttons. It closes after a moment, so that a double tap does not press one of them.
const message = document.getElementById("message");
message.addEventListener("click", () => {
  const text = message.textContent;
  setTimeout(() => message.textContent === text && showMessage(""), DOUBLE_TAP_MS);
});
