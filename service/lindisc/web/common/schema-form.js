// Form fields from JSON schemas. A field that is left alone is not sent, so the server's default holds.

import { h } from "./dom.js";
import { field, select, withCode } from "./widgets.js";

function choice(schema, value, onvalue) {
  const usual = schema.default ?? undefined;
  const others = (schema.enum ?? [true, false]).filter((option) => option !== usual);
  const choices = [
    ["", usual === undefined ? "not set" : `${usual} (default)`],
    ...others.map((one) => [one, `${one}`]),
  ];
  const onchange = ({ target }) => onvalue(others[target.selectedIndex - 1]);
  return select(choices, { value: others.includes(value) ? value : "", onchange });
}

function numberInput(schema, value, onvalue) {
  return h("input", {
    type: "number",
    step: schema.type === "integer" ? 1 : "any",
    min: schema.minimum ?? schema.exclusiveMinimum,
    max: schema.maximum ?? schema.exclusiveMaximum,
    placeholder: schema.default ?? "not set",
    value,
    oninput: ({ target }) => onvalue(target.value === "" ? undefined : target.valueAsNumber),
  });
}

function textInput(schema, value, onvalue) {
  const isJson = ["array", "object"].includes(schema.type);
  const oninput = ({ target }) => {
    target.setCustomValidity("");
    try {
      onvalue(target.value === "" ? undefined : isJson ? JSON.parse(target.value) : target.value);
    } catch {
      target.setCustomValidity("Write it as JSON, such as [0.4, 0.6].");
    }
  };
  const placeholder = isJson ? "[…]" : (schema.default ?? "not set");
  return h("input", { placeholder, value: isJson ? JSON.stringify(value) : value, spellcheck: false, oninput });
}

function controlOf(schema) {
  if (schema.enum || schema.type === "boolean") return choice;
  return ["number", "integer"].includes(schema.type) ? numberInput : textInput;
}

/** The fields write what is entered into `values`. */
export function schemaFields(schemas, values) {
  const fields = Object.entries(schemas).map(([name, schema]) => {
    const control = controlOf(schema)(schema, values[name], (value) => {
      if (value === undefined) delete values[name];
      else values[name] = value;
    });
    control.name = name;
    // The browser cannot point at a wrong field that is folded away.
    control.oninvalid = () => control.closest("details")?.setAttribute("open", "");
    return field(h("code", {}, name), control, withCode(schema.description ?? ""));
  });
  return h("div.fields", {}, fields);
}
