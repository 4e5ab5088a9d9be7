// Each score, note and tick stays in the browser's storage until the server has it on its disk, so neither a closed
// tab nor a stopped server loses one. Loading this script sends any that are waiting.
//
// A change holds one field of one question, and the time at which it was entered. The server keeps the latest value
// of each field, so changes may arrive late, twice or in any order.

import { post, showMessage } from "./common.js";

export const TYPING_MS = 600;
const RETRY_MS = 2000;
const TIMEOUT_MS = 20000;
const { workspace } = document.body.dataset;
const prefix = `mtqa-change ${workspace} `;
const { rater = "", now } = document.getElementById("rating").dataset;
const setAside = new Set(); // the keys of changes that the server refused, and that this page can do nothing about
let sending = Promise.resolve();
let timer;
let lastWarning = "";

// A device's clock may be wrong by any amount, so times are counted from the server's clock when it made this page.
const pageAge = performance.now() - (performance.getEntriesByType("navigation")[0]?.responseStart ?? 0);
const clockOffset = Number(now) + Math.floor(pageAge) - Date.now();
let lastTime = Number(now);

const isOwn = (change) => change.rater.toLowerCase() === rater.toLowerCase();

function unsent() {
  const keys = Object.keys(localStorage).filter((key) => key.startsWith(prefix) && !setAside.has(key));
  const entries = keys.map((key) => ({ key, text: localStorage.getItem(key) })).filter(({ text }) => text);
  for (const entry of entries) entry.change = JSON.parse(entry.text);
  return entries.sort((one, another) => one.change.entered_ms - another.change.entered_ms);
}

// Return this rater's unsent changes to a question, oldest first.
export const waiting = (itemId) =>
  unsent().flatMap(({ change }) => (change.item_id === itemId && isOwn(change) ? [change] : []));

// `field` is { scores: { name: score } }, { note } or { cannot_rate }.
export function store(itemId, field, delay = 0) {
  lastTime = Math.max(Date.now() + clockOffset, lastTime + 1);
  keep({ item_id: itemId, rater, entered_ms: lastTime }, field);
  showStatus("Saving…");
  clearTimeout(timer);
  timer = setTimeout(send, delay);
}

function keep(about, field) {
  const name = `${Object.keys(field)} ${Object.keys(field.scores ?? {})}`;
  localStorage.setItem(`${prefix}${about.item_id} ${name} ${about.rater}`, JSON.stringify({ ...about, ...field }));
}

function showStatus(text, isError = false) {
  for (const status of document.querySelectorAll("[data-status]")) {
    Object.assign(status, { textContent: text, className: isError ? "rejected" : "" });
  }
}

// Send the changes. For each one that is saved, the document gets an event "saved" with all that the rater now has on
// that question. The promise resolves to false if a change is not saved.
export function send() {
  return (sending = sending.then(async () => {
    let failure = null;
    for (const { key, text, change } of unsent()) {
      try {
        const draft = await post("/ratings/changes", text, { keepalive: true, signal: AbortSignal.timeout(TIMEOUT_MS) });
        if (localStorage.getItem(key) === text) localStorage.removeItem(key);
        if (isOwn(change)) document.dispatchEvent(new CustomEvent("saved", { detail: { ...change, draft } }));
      } catch (error) {
        if (isForAnotherPage(change, error.status)) setAside.add(key);
        else failure = error;
        if (!error.status || error.status >= 500) break;
      }
    }
    report(failure);
    clearTimeout(timer);
    if (failure || unsent().length) timer = setTimeout(send, failure ? RETRY_MS : TYPING_MS);
    return !failure;
  }));
}

// An earlier rater at this computer may have left changes, and an earlier workspace may have had this folder.
const isForAnotherPage = (change, status) =>
  status === 403 ? !isOwn(change) : status === 404 && !document.querySelector(`[data-item="${change.item_id}"]`);

function report(failure) {
  const warning = failure ? `Your scores are kept in this browser, and will be sent again. ${failure.message}` : "";
  if (warning !== lastWarning) showMessage(warning, true); // a warning that was closed does not come back
  lastWarning = warning;
  const done = setAside.size && !rater ? "Some scores in this browser wait for their rater's link" : "All saved";
  showStatus(failure ? "Not saved yet" : unsent().length ? "Saving…" : done, Boolean(failure));
}

// Earlier releases kept a question's whole form under one key, with 0 for no score. It has no time, and so only fills
// the fields that are still empty.
for (const key of Object.keys(localStorage).filter((key) => key.startsWith(`mtqa-rating ${workspace} `))) {
  const { item_id, rater: name, note, other_scores: own, ...scores } = JSON.parse(localStorage.getItem(key));
  const about = { item_id, rater: name, entered_ms: 0 };
  for (const [scale, score] of Object.entries({ ...scores, ...own })) {
    if (score) keep(about, { scores: { [scale]: score } });
  }
  if (note) keep(about, { note });
  localStorage.removeItem(key);
}

document.addEventListener("visibilitychange", () => send()); // a note is sent after a pause, which may never come
send();
