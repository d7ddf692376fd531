// Work that waits for the server. It shows that it is busy, says when it is slow or has failed, and can be tried again.

import { fill, h } from "./dom.js";
import { failure } from "./messages.js";
import { busy, button, hint, row } from "./widgets.js";

const SLOW_MS = 4000;

/** Keeps something in sight whose view has been left, until it is emptied. */
export const showElsewhere = (element) => document.getElementById("elsewhere").append(element);

/**
 * A place for one action at a time. An action gets the options of its requests, and `doing` says what it does.
 * `remediesOf` gives the buttons that answer an error.
 */
export function task(view, remediesOf = () => []) {
  const element = h("div.outcome");
  let attempt = null;

  function fail(doing, error, again) {
    const retry = error.isPassing ? [button("Try again", again)] : [];
    if (!view.signal.aborted) return fill(element, failure(error, remediesOf(error), retry));
    const message = `${doing} failed. ${error.message}`;
    fill(element, failure({ message }, [], [...retry, button("Dismiss", () => fill(element))]));
    showElsewhere(element);
  }

  async function start(doing, action, kind) {
    attempt?.abort();
    const own = (attempt = Object.assign(new AbortController(), kind));
    const signal = kind.outlivesView ? own.signal : AbortSignal.any([own.signal, view.signal]);
    const again = () => start(doing, action, kind);
    const waiting = row(busy(doing), kind.isLong && button("Cancel", element.stop, "quiet"));
    const sayItIsSlow = () => waiting.append(hint("No answer yet."), button("Try again", again, "quiet"));
    const timer = kind.isLong ? undefined : setTimeout(sayItIsSlow, SLOW_MS);
    fill(element, waiting);
    try {
      await action({ signal });
      if (attempt === own) fill(element);
    } catch (error) {
      if (signal.aborted) return;
      fail(doing, error, again);
      if (kind.outlivesView) element.scrollIntoView({ block: "nearest" });
    } finally {
      clearTimeout(timer);
      if (attempt === own) attempt = null;
    }
  }

  element.stop = () => {
    attempt?.abort();
    fill(element);
  };
  /** Reads something. It takes the place of the action before it, and ends with the view. */
  element.load = (doing, action) => start(doing, action, {});
  /** Like `load`, for work that may rightly take long. It can be cancelled. */
  element.compute = (doing, action) => start(doing, action, { isLong: true });
  /** Changes something. A second press meanwhile is ignored, and a failure is shown even after the view is left. */
  element.change = (doing, action) => attempt?.outlivesView || start(doing, action, { outlivesView: true });
  return element;
}

/** An element that shows what `action` gives, once that is there. */
export function loaded(view, action) {
  const [status, body] = [task(view), h("div.outcome")];
  status.load("Loading", async (options) => fill(body, await action(options)));
  return h("div.stack.loaded", {}, status, body);
}
