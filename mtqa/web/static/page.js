// This script runs on every page. It handles shortcuts, remembers the user's name and submits forms.

import { isTyping, onKey, post, showMessage } from "./common.js";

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
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const fields = Object.fromEntries(new FormData(form, event.submitter));
    form.inert = true;
    try {
      const done = fields.sheet
        ? await post(`${form.dataset.post}?${new URLSearchParams({ name: fields.sheet.name })}`, fields.sheet, "text/csv")
        : await post(form.dataset.post, JSON.stringify(fields));
      sessionStorage.setItem("mtqa-message", done.message ?? "");
      if (done.is_warning) sessionStorage.setItem("mtqa-warning", "yes");
      form.reset();
      location.reload();
    } catch (error) {
      form.inert = false;
      showMessage(error.message, true);
    }
  });
}

showMessage(sessionStorage.getItem("mtqa-message") ?? "", "mtqa-warning" in sessionStorage);
for (const key of ["mtqa-message", "mtqa-warning"]) sessionStorage.removeItem(key);
document.getElementById("message").addEventListener("click", () => showMessage("")); // it may cover a form's buttons
