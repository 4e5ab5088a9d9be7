// Each score stays in the browser's storage until the server has it on its disk, so neither a closed tab nor a
// stopped server loses one. Loading this script sends any scores that are waiting.

import { post, showMessage } from "./common.js";

export const TYPING_MS = 600;
const RETRY_MS = 2000;
const prefix = `mtqa-rating ${document.body.dataset.workspace} `;
let sending = Promise.resolve();
let timer;

const keyOf = (itemId, rater) => `${prefix}${itemId} ${rater.toLowerCase()}`;
const isComplete = (rating) => !Object.values({ ...rating, ...rating.other_scores }).includes(0); // 0 is no score
const unsent = () =>
  Object.entries(localStorage).filter(([key, text]) => key.startsWith(prefix) && isComplete(JSON.parse(text)));

export const stored = (itemId, rater) => JSON.parse(localStorage.getItem(keyOf(itemId, rater)));

export function store(rating, delay) {
  localStorage.setItem(keyOf(rating.item_id, rating.rater), JSON.stringify(rating));
  if (isComplete(rating)) showStatus("Saving…");
  clearTimeout(timer);
  timer = setTimeout(send, delay);
}

function showStatus(text, isError = false) {
  Object.assign(document.getElementById("saving"), { textContent: text, className: isError ? "rejected" : "" });
}

// Send the ratings one at a time, so that a correction cannot arrive before the rating that it corrects.
// The promise resolves to false if the server could not be reached or failed.
export function send() {
  return (sending = sending.then(async () => {
    let failure = null;
    for (const [key, text] of unsent()) {
      try {
        await post("/ratings", text);
        if (localStorage.getItem(key) === text) localStorage.removeItem(key);
      } catch (error) {
        failure = error;
      }
    }
    clearTimeout(timer);
    if (failure || unsent().length) timer = setTimeout(send, failure ? RETRY_MS : TYPING_MS);
    showMessage(failure ? `Your scores are kept in this browser, and will be sent again. ${failure.message}` : "", true);
    showStatus(failure ? "Not saved yet" : unsent().length ? "Saving…" : "All saved", Boolean(failure));
    return !failure || failure.status < 500;
  }));
}

send();
