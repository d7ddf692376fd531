// Sending a file: its progress, and the parameters that settle what it leaves ambiguous.

import { call } from "../common/api.js";
import { fill, h } from "../common/dom.js";
import { schemaFields } from "../common/schema-form.js";
import { busy, button, card, failure, form, hint, named, row } from "../common/widgets.js";

/** The files of this visit by their datasets' names. A file that was misread can be sent again from here. */
export const sentFiles = new Map();

const BEYOND_PARAMETERS = ["unreachable", "unauthorized", "body_too_large", "queue_full", "read_only"];

/** An element with `start(name, file)`, and `offer(name, file, parameters)`, which shows the parameters first. */
export function uploader(schemas, leaving, onstored) {
  const element = h("div.outcome");
  let cancel = new AbortController();

  element.start = async (name, file, parameters = {}) => {
    cancel.abort();
    cancel = new AbortController();
    const bar = h("progress", { value: 0, "aria-label": "Sent so far" });
    const stage = busy("Sending the file");
    const onprogress = (share) => {
      bar.value = share;
      if (share < 1) return;
      bar.removeAttribute("value");
      stage.textContent = "Reading every row";
    };
    const stop = () => {
      cancel.abort();
      fill(element);
    };
    fill(element, card(named(file.name), bar, h("div.spread", {}, stage, button("Cancel", stop))));
    try {
      // Leaving the view lets the upload finish.
      const path = `datasets/${name}?${new URLSearchParams(parameters)}`;
      await call("PUT", path, { body: file, signal: cancel.signal, onprogress });
      sentFiles.set(name, { file, parameters });
      if (!leaving.aborted) onstored(name);
    } catch (error) {
      if (error.name !== "AbortError") element.offer(name, file, parameters, error);
    }
  };

  element.offer = (name, file, given, error) => {
    const parameters = { ...given };
    const settings = !BEYOND_PARAMETERS.includes(error?.code) && [
      hint("Say how to read the file. What you leave unset is worked out from the file itself."),
      schemaFields(schemas, parameters),
    ];
    const buttons = row(
      h("button.primary", {}, "Read again"),
      button("Cancel", () => fill(element)),
    );
    const again = form(() => element.start(name, file, parameters), settings, buttons);
    fill(element, card([named(file.name), error && " was not stored"], error && failure(error), again));
    // An error names the parameter that settles it.
    const wanted = error?.message.match(/`(\w+)`/)?.[1];
    (again.elements.namedItem(wanted) ?? again.elements[0]).focus();
  };

  return element;
}
