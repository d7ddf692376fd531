// Sending a file: its progress, and the ways out when it is not read.

import { fill, h } from "../common/dom.js";
import { failure } from "../common/messages.js";
import { schemaFields } from "../common/schema-form.js";
import { showElsewhere } from "../common/task.js";
import { busy, button, card, fileButton, fold, form, hint, named, row } from "../common/widgets.js";
import { storedAs, storeNew } from "./storing.js";

const ENCODINGS = {
  cp1252: "Western European (Windows)",
  cp1250: "Central European (Windows)",
  cp1251: "Cyrillic (Windows)",
  cp1253: "Greek (Windows)",
  cp1254: "Turkish (Windows)",
  cp1255: "Hebrew (Windows)",
  cp1256: "Arabic (Windows)",
  cp1257: "Baltic (Windows)",
  cp1258: "Vietnamese (Windows)",
  cp874: "Thai (Windows)",
  cp932: "Japanese (Shift JIS)",
  gb18030: "Simplified Chinese (GB)",
  big5: "Traditional Chinese (Big5)",
  cp949: "Korean (Windows)",
  mac_roman: "Western European (old Mac)",
  "utf-16-le": "UTF-16",
  "utf-8": "UTF-8",
};

/** The parameters as lists to choose from. `choices` holds those that only the file can tell, such as its sheets. */
function withChoices(schemas, choices) {
  const lists = {
    encoding: { enum: Object.keys(ENCODINGS), names: ENCODINGS },
    separator: { enum: ["comma", "semicolon", "tab", "pipe", "space", ":", "~", "^"] },
    decimal: { enum: ["point", "comma"] },
  };
  for (const [name, values] of Object.entries(choices)) {
    if (values?.length) lists[name] ??= { enum: values, names: {} };
  }
  return Object.fromEntries(Object.entries(schemas).map(([name, schema]) => [name, { ...schema, ...lists[name] }]));
}

const CHANGED = new Error("The file has changed since you chose it. Choose it again.");
const sentBefore = new WeakSet();

/** Of a file that has changed since it was chosen, Chromium reads nothing, and Firefox sends only the old length. */
async function hasChanged(file) {
  let length = 0;
  try {
    await file.stream().pipeTo(new WritableStream({ write: (chunk) => void (length += chunk.length) }));
  } catch {
    return true;
  }
  return length !== file.size;
}

/** The parameters that an error blames or advises. */
function parametersIn({ message = "", places = [] }, schemas) {
  const blamed = places.map(({ parameter }) => parameter);
  return Object.keys(schemas).filter((name) => blamed.includes(name) || message.includes(`\`${name}\``));
}

/**
 * An element with `start(file, parameters)`, and `offer`, which shows the parameters first.
 * `deliver(file, parameters, options)` makes the requests. Its result goes to `ondone` or, if the view has been left
 * meanwhile, to `newsOf`, which gives what to say. By default the file becomes a new dataset.
 */
export function fileSender(view, schemas, { deliver = storeNew, ondone, newsOf = storedAs, remediesOf = () => [] }) {
  const element = h("div.outcome");
  let attempt = null;
  const close = () => {
    attempt?.abort();
    attempt = null;
    fill(element);
  };
  view.signal.addEventListener("abort", () => attempt && showElsewhere(element));

  element.start = async (file, parameters = {}, choices = {}) => {
    close();
    const { signal } = (attempt = new AbortController());
    const [bar, stage] = [h("progress", { value: 0, "aria-label": "Sent so far" }), busy("Sending the file")];
    const onprogress = (share) => {
      bar.value = share;
      if (share < 1) return;
      bar.removeAttribute("value");
      fill(stage, "Reading every row");
    };
    fill(element, card(named(file.name), bar, h("div.spread", {}, stage, button("Cancel", close))));
    element.scrollIntoView({ block: "nearest" });
    try {
      if (sentBefore.has(file) && (await hasChanged(file))) throw CHANGED;
      sentBefore.add(file);
      const result = await deliver(file, parameters, { signal, onprogress });
      if (signal.aborted) return;
      close();
      if (!view.signal.aborted) ondone(result);
      else fill(element, card(named(file.name), row(newsOf(result), button("Dismiss", close, "quiet"))));
    } catch (error) {
      const isStale = error === CHANGED || (error.code === "unreachable" && (await hasChanged(file)));
      if (signal.aborted) return;
      attempt = null;
      element.offer({ name: file.name, file: !isStale && file, parameters, choices, error: isStale ? CHANGED : error });
    }
  };

  // Without `file`, the form asks for the file of that `name`.
  element.offer = ({ name, file, parameters: given, choices: known, error, reason }) => {
    const [parameters, choices] = [{ ...given }, { ...known }];
    const wanted = parametersIn(error ?? {}, schemas);
    for (const place of error?.places ?? []) if (place.choices) choices[place.parameter] ??= place.choices;
    const all = Object.entries(withChoices(schemas, choices)).filter(([one]) => one !== "sheet" || choices.sheet);
    const fields = (keep) => schemaFields(Object.fromEntries(all.filter(([one]) => keep(one))), parameters);
    const isWanted = (one) => wanted.includes(one);
    const send = (chosen) => settings.reportValidity() && element.start(chosen, parameters, choices);
    // What was said about one file does not hold for another.
    const sendChosen = (chosen) => (chosen.name === name ? send(chosen) : element.start(chosen));

    const canRepeat = file && (!error || wanted.length > 0 || error.isPassing);
    const chooseText =
      !file || error?.places?.some((place) => place.row) ? "Choose the file again" : "Choose another file";
    const settings = form(
      () => file && send(file),
      reason && hint(reason),
      !error && !reason && [hint("What you leave unset is worked out from the file itself."), fields(() => true)],
      wanted.length > 0 && [
        fields(isWanted),
        fold(
          "More ways to read it",
          fields((one) => !isWanted(one)),
        ),
      ],
      row(
        canRepeat && h("button.primary", {}, error?.isPassing ? "Try again" : "Read again"),
        fileButton(chooseText, sendChosen, canRepeat ? "plain" : "primary"),
        button("Cancel", close),
      ),
    );
    const remedies = error && file ? remediesOf(error, () => send(file)) : [];
    fill(element, card([named(name), error && " was not read"], error && failure(error, remedies), settings));
    element.scrollIntoView({ block: "nearest" });
    (settings.elements.namedItem(wanted[0]) ?? settings.elements[0]).focus({ preventScroll: true });
  };

  return element;
}
