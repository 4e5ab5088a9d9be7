// Filter a list as the user types. The server renders the list, and the URL always holds the filters.

import { NO_ANSWER, onKey, showMessage } from "./common.js";

const PAUSE_MS = 150;
const form = document.getElementById("filters");
let timer, loading;

async function refresh() {
  const given = [...new FormData(form)].filter(([, value]) => value);
  const url = given.length ? `${form.action}?${new URLSearchParams(given)}` : form.action;
  for (const select of form.querySelectorAll("select")) select.classList.toggle("set", Boolean(select.value));
  loading?.abort();
  loading = new AbortController();
  try {
    const response = await fetch(url, { signal: loading.signal });
    if (!response.ok) return location.assign(url);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    document.getElementById("results").replaceWith(page.getElementById("results"));
    history.replaceState(null, "", url);
    showMessage("");
  } catch (error) {
    if (error.name !== "AbortError") showMessage(NO_ANSWER, true);
  }
}

function choose(step) {
  const entries = [...document.querySelectorAll(".entry")];
  entries[Math.max(entries.indexOf(document.activeElement) + step, 0)]?.focus();
  return true;
}

form.addEventListener("input", (event) => {
  clearTimeout(timer);
  timer = setTimeout(refresh, event.target.matches("select") ? 0 : PAUSE_MS);
});
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  clearTimeout(timer);
  await refresh();
  choose(1);
});
form.elements.q.addEventListener("keydown", (event) => event.key === "ArrowDown" && choose(1) && event.preventDefault());
onKey((key) => (key === "arrowdown" && choose(1)) || (key === "arrowup" && choose(-1)));
