// Calls to the public API. Paths are relative, so the page also works behind a proxy that adds a prefix.

import { currentKey, replaceKey } from "./key.js";

class ApiError extends Error {
  constructor(message, code, status = 0, places = []) {
    super(message);
    Object.assign(this, { code, status, places });
  }

  /** Whether the same request may well succeed next time. */
  get isPassing() {
    return [0, 401, 408, 429].includes(this.status) || this.status >= 500;
  }
}

// Unlike fetch, XMLHttpRequest reports how much of a file has been sent.
function exchange(method, path, key, { body, headers = {}, signal, onprogress }) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const request = new XMLHttpRequest();
    const abort = () => request.abort();
    request.open(method, path);
    request.responseType = "blob";
    for (const header of Object.entries(headers)) request.setRequestHeader(...header);
    if (key) request.setRequestHeader("Authorization", `Bearer ${key}`);
    if (typeof body === "string") request.setRequestHeader("Content-Type", "application/json");
    if (body instanceof Blob)
      request.upload.onprogress = ({ loaded, total }) => onprogress?.(total ? loaded / total : 1);
    request.onload = () => resolve(request);
    request.onerror = () => reject(new ApiError("The server did not answer. Is it running?", "unreachable"));
    request.onabort = () => reject(signal.reason);
    request.onloadend = () => signal?.removeEventListener("abort", abort);
    signal?.addEventListener("abort", abort);
    request.send(body);
  });
}

async function errorOf({ status, response }) {
  try {
    const { detail, code, errors } = JSON.parse(await response.text());
    return new ApiError(detail, code, status, errors);
  } catch {
    return new ApiError(`Something between this page and lindisc answered with status ${status}.`, "proxy", status);
  }
}

/** The finished request. Asks for the key, and tries again, if the server wants one. */
export async function send(method, path, options = {}) {
  for (;;) {
    const key = currentKey();
    const reply = await exchange(method, path, key, options);
    if (reply.status < 400) return reply;
    const error = await errorOf(reply);
    const reason = { unauthorized: "The server refused that key.", scoring_key: error.message }[error.code];
    if (!reason) throw error;
    if (!(await replaceKey(key, reason))) throw new ApiError("This server needs a key.", error.code);
  }
}

// An integer label beyond 2⁵³ would be rounded to another label, so it is kept as its text.
const keepLongIntegers = (_, value, { source } = {}) =>
  !Number.isSafeInteger(value) && /^-?\d+$/.test(source) ? source : value;

/**
 * The reply's JSON. Of the options, `json` is a body to send as JSON, `body` a file to send as it is, `onprogress`
 * hears the share of it that is sent, and `signal` gives the request up.
 */
export async function call(method, path, { json, ...options } = {}) {
  const { response } = await send(method, path, json ? { ...options, body: JSON.stringify(json) } : options);
  const text = await response.text();
  options.signal?.throwIfAborted();
  return text && JSON.parse(text, /[[,:]-?\d{16,}[\],}]/.test(text) ? keepLongIntegers : undefined);
}

export const get = (path, options) => call("GET", path, options);
export const post = (path, json, options) => call("POST", path, { ...options, json });

/** What is gone already counts as deleted, so that a request whose answer was lost can be sent again. */
export const remove = (path, options) => call("DELETE", path, options).catch(unless(404));

/** For `catch`: turns an error with this status into null. */
export const unless = (status) => (error) => (error.status === status ? null : Promise.reject(error));

/** Headers with which a request makes one model, however often it is sent. */
export const onlyOnce = () => ({ "Idempotency-Key": crypto.getRandomValues(new Uint32Array(4)).join("-") });

/** A query string, in which a list repeats its parameter. */
export function query(parameters) {
  const pairs = Object.entries(parameters).flatMap(([name, value]) => [value ?? []].flat().map((one) => [name, one]));
  return new URLSearchParams(pairs);
}
