// Calls to the public API. Paths are relative, so the page also works behind a proxy that adds a prefix.

import { currentKey, replaceKey } from "./key.js";

class ApiError extends Error {
  constructor(message, code, places = []) {
    super(message);
    Object.assign(this, { code, places });
  }
}

// Unlike fetch, XMLHttpRequest reports how much of a file has been sent.
function exchange(method, path, key, { body, signal, onprogress }) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const request = new XMLHttpRequest();
    const abort = () => request.abort();
    request.open(method, path);
    if (key) request.setRequestHeader("Authorization", `Bearer ${key}`);
    if (typeof body === "string") request.setRequestHeader("Content-Type", "application/json");
    if (onprogress) request.upload.onprogress = ({ loaded, total }) => onprogress(total ? loaded / total : 1);
    request.onload = () => resolve(request);
    request.onerror = () => reject(new ApiError("The server did not answer. Is it running?", "unreachable"));
    request.onabort = () => reject(signal.reason);
    request.onloadend = () => signal?.removeEventListener("abort", abort);
    signal?.addEventListener("abort", abort);
    request.send(body);
  });
}

function errorOf({ status, responseText }) {
  try {
    const { detail, code, errors } = JSON.parse(responseText);
    return new ApiError(detail, code, errors);
  } catch {
    return new ApiError(`Something between this page and lindisc answered with status ${status}.`, "proxy");
  }
}

/** The reply's text. Asks for the key, and tries again, if the server wants one. */
export async function send(method, path, options = {}) {
  for (;;) {
    const key = currentKey();
    const reply = await exchange(method, path, key, options);
    if (reply.status < 400) return reply.responseText;
    const error = errorOf(reply);
    const reason = { unauthorized: "The server refused that key.", scoring_key: error.message }[error.code];
    if (!reason) throw error;
    if (!(await replaceKey(key, reason))) throw new ApiError("This server needs a key.", error.code);
  }
}

// An integer label beyond 2⁵³ would be rounded to another label, so it is kept as its text.
const keepLongIntegers = (_, value, { source } = {}) =>
  !Number.isSafeInteger(value) && /^-?\d+$/.test(source) ? source : value;

/** The reply's JSON. `json` is a body to send as JSON, and `body` a file to send as it is. */
export async function call(method, path, { json, ...options } = {}) {
  const text = await send(method, path, json ? { ...options, body: JSON.stringify(json) } : options);
  return text && JSON.parse(text, /[[,:]-?\d{16,}[\],}]/.test(text) ? keepLongIntegers : undefined);
}

export const get = (path, signal) => call("GET", path, { signal });
export const post = (path, json, signal) => call("POST", path, { json, signal });
