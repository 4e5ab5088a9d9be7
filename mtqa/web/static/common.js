// The pages' scripts share these functions. Text goes into the page only as textContent, so it is never read as HTML.

export async function post(url, body, type = "application/json") {
  let response;
  try {
    response = await fetch(url, { method: "POST", headers: { "Content-Type": type }, body });
  } catch {
    throw new Error("The server does not answer. Is mtqa audit still running?");
  }
  if (!response.ok) throw Object.assign(new Error(await errorMessage(response)), { status: response.status });
  return response.json();
}

export async function errorMessage(response) {
  return response.headers.get("Content-Type")?.includes("json") ? (await response.json()).error : response.text();
}

export function showMessage(text, isError = false) {
  const message = document.getElementById("message");
  message.textContent = text;
  message.classList.toggle("bad", isError);
  message.hidden = !text;
}

export const isTyping = (element) => element.matches("textarea, select, input:not([type=radio], [type=range])");

// `handle` gets a key's name in lower case, and returns true if it handled that key.
export function onKey(handle) {
  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented || isTyping(event.target)) return;
    if (handle(event.key.toLowerCase(), event)) event.preventDefault();
  });
}
