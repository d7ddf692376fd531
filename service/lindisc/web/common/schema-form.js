// Form fields from JSON schemas. A field that is left alone is not sent, so the server's default holds.

import { h } from "./dom.js";
import { jsonInput, linesInput, numberInput, textInput } from "./inputs.js";
import { inOwnWords, titleOf } from "./messages.js";
import { field, select } from "./widgets.js";

const WORDS = { true: "yes", false: "no" };

/** Beside the standard keywords, a schema may have `names`, which gives the text of each value of its `enum`. */
function choice({ default: usual, enum: options = [true, false], names = WORDS }, value, onvalue) {
  const text = (option) => (Object.hasOwn(names, option) ? names[option] : option);
  const others = options.filter((option) => option !== usual).map((option) => [option, text(option)]);
  const unset = usual === undefined ? "not set" : `${text(usual)} (default)`;
  return select([[undefined, unset], ...others], value, onvalue);
}

function controlOf(schema, value, onvalue) {
  const placeholder = schema.default ?? "not set";
  if (schema.enum || schema.type === "boolean") return choice(schema, value, onvalue);
  if (["number", "integer"].includes(schema.type)) return numberInput(value, placeholder, onvalue);
  if (schema.items?.type === "string") return linesInput(value, onvalue);
  if (schema.type === "array") return jsonInput(value, "[0.4, 0.6]", onvalue);
  if (schema.type === "object") return jsonInput(value, '{"yes": 10}', onvalue);
  return textInput(value, placeholder, onvalue);
}

/** The fields write what is entered into `values`, and then tell `onchange`. */
export function schemaFields(schemas, values, onchange) {
  const fields = Object.entries(schemas).map(([name, schema]) => {
    const control = controlOf(schema, values[name], (value) => {
      if (value === undefined) delete values[name];
      else values[name] = value;
      onchange?.();
    });
    control.name = name;
    return field(titleOf(name), control, inOwnWords(schema.description ?? ""));
  });
  return h("div.fields", {}, fields);
}
