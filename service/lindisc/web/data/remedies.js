// The ways out of a training that was refused.

import { listed } from "../common/format.js";

/** The parameters with which the stray cells of these columns count as missing. */
export function withoutStrays({ reading }, columns) {
  return {
    missing_values: [...new Set([...(reading.missing_values ?? []), ...columns.flatMap(({ strays }) => strays)])],
  };
}

/** `{text, change}` for a change of `choices` that answers this error, and `{text, parameters}` for another reading. */
export function remedies({ code, message, places = [] }, choices, dataset) {
  const { columns } = dataset;
  const { label, sharedOptions, ownOptions, criterion } = choices;
  const setting = (text, option, value) => ({ text, change: () => (sharedOptions[option] = value) });
  if (code === "ambiguous_case") {
    return [setting("They are one value", "ignore_case", true), setting("They are different", "ignore_case", false)];
  }
  if (code === "missing_label")
    return [
      setting("Leave out the rows with no label", "unlabelled", "drop"),
      { text: "Say which words mean missing" },
    ];
  if (code === "ambiguous_date") {
    return [
      { text: "The day comes first", parameters: { day_first: true } },
      { text: "The month comes first", parameters: { day_first: false } },
    ];
  }
  if (code === "missing_values") {
    return [setting("Fill the missing cells", "missing", "fill"), setting("Leave out those rows", "missing", "drop")];
  }

  const option = places[0]?.pointer?.match(/^\/options\/(\w+)/)?.[1];
  const holder = [sharedOptions, ownOptions[criterion]].find((options) => option in options);
  if (holder) return [{ text: "Use its default", change: () => delete holder[option] }];
  if (option === "cv" && choices.validates) {
    return [{ text: "Train without measuring on held-out rows", change: () => (choices.validates = false) }];
  }

  const blamed = new Set(places.map(({ column }) => column));
  const wrong = columns.filter(({ name }) => blamed.has(name) && name !== label);
  const strays = columns.filter((column) => blamed.has(column.name) && column.strays?.length);
  const subject = wrong.length > 1 ? `these ${wrong.length} columns` : listed(wrong.map(({ name }) => name));

  return [
    strays.length && { text: "Count the stray cells as missing", parameters: withoutStrays(dataset, strays) },
    wrong.length && {
      text: `Leave out ${subject}`,
      change: () => wrong.forEach(({ name }) => choices.use.set(name, false)),
    },
    blamed.has(label) &&
      message.includes("categorical") && {
        text: "Take the labels as they are written",
        change: () => choices.encode.set(label, "category"),
      },
  ].filter(Boolean);
}
