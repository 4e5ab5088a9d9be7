// The pages' scripts share these functions. Text goes into the page only as textContent, so it is never read as HTML.

export const NO_ANSWER = "The server does not answer. Check your connection, and that mtqa audit is still running.";

// This resolves to what `read` makes of a reply. A body that breaks off, as when the page is left, counts as no answer.
export async function request(url, options = {}, read = (response) => response.json()) {
  let response, message;
  try {
    response = await fetch(url, options);
    if (response.ok) return await read(response);
    message = await errorMessage(response);
  } catch {
    throw new Error(NO_ANSWER);
  }
  throw Object.assign(new Error(message), { status: response.status });
}

export function post(url, body, { type = "application/json", ...options } = {}) {
  return request(url, { method: "POST", headers: { "Content-Type": type }, body, ...options });
}

async function errorMessage(response) {
  return response.headers.get("Content-Type")?.includes("json") ? (await response.json()).error : response.text();
}

// An audio element does not say why it failed, so ask the server. This resolves to "" if the server has no complaint.
export function audioFault(url) {
  return request(url, { headers: { Range: "bytes=0-0" } }, () => "").catch((error) => error.message);
}

export function showMessage(text, isError = false) {
  const message = document.getElementById("message");
  message.textContent = text;
  message.classList.toggle("bad", isError && Boolean(text));
  message.hidden = !text;
}

export const isTyping = (element) => element.matches("textarea, select, input:not([type=radio], [type=range], [type=checkbox])");

// `handle` gets a key's name in lower case, and returns true if it handled that key.
export function onKey(handle) {
  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented || isTyping(event.target)) return;
    if (handle(event.key.toLowerCase(), event)) event.preventDefault();
  });
}
