// Each score stays in the browser's storage until the server has it on its disk, so neither a closed tab nor a
// stopped server loses one. Loading this sends whatever is waiting.

import { post, tell } from "./common.js";

export const TYPING_MS = 600;
const RETRY_MS = 2000;
const prefix = `mtqa-rating ${document.body.dataset.workspace} `;
let sending = Promise.resolve();
let timer;

const keyOf = (itemId, rater) => `${prefix}${itemId} ${rater.toLowerCase()}`;
const isWhole = (rating) => !Object.values(rating).includes(0); // which stands for a score not yet given
const unsent = () =>
  Object.entries(localStorage).filter(([key, text]) => key.startsWith(prefix) && isWhole(JSON.parse(text)));

export const kept = (itemId, rater) => JSON.parse(localStorage.getItem(keyOf(itemId, rater)));

export function keep(rating, delay) {
  localStorage.setItem(keyOf(rating.item_id, rating.rater), JSON.stringify(rating));
  if (isWhole(rating)) report("Saving…");
  clearTimeout(timer);
  timer = setTimeout(send, delay);
}

function report(text, isBad = false) {
  Object.assign(document.getElementById("saving"), { textContent: text, className: isBad ? "rejected" : "" });
}

// One at a time, so that a correction cannot overtake what it corrects. Resolves to whether all is saved.
export function send() {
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

send();
