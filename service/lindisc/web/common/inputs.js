// Inputs whose text stands for something else. One that cannot be read says so, and its form is not sent.

import { h } from "./dom.js";

/** `parse` gives the value of a text, or throws the message to show. An empty input has the value undefined. */
function parsedInput(tag, properties, parse, onvalue, oninvalid) {
  const input = h(tag, { spellcheck: false, autocomplete: "off", ...properties });
  const problem = h("p.problem", { role: "alert" });
  input.oninput = () => {
    let value;
    try {
      value = input.value.trim() ? parse(input.value.trim()) : undefined;
    } catch ({ message }) {
      input.setCustomValidity((problem.textContent = message));
      input.after(problem);
      return oninvalid?.();
    }
    input.setCustomValidity("");
    problem.remove();
    onvalue(value);
  };
  // The browser cannot point at a wrong field that is folded away.
  input.oninvalid = () => input.closest("details")?.setAttribute("open", "");
  return input;
}

function parseNumber(text) {
  if (/^[-+−]?[1-9]\d{0,2},\d{3}$/.test(text)) {
    throw new Error(`Write ${text.replace(",", "")} or ${text.replace(",", ".")}.`);
  }
  const plain = text.replace(",", ".").replace("−", "-");
  if (/^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(plain) && Number.isFinite(Number(plain))) return Number(plain);
  throw new Error("Write a number, such as 7.25.");
}

/** The browser's own number field drops a comma without a word, and so reads 7,25 as 725. */
export function numberInput(value, placeholder, onvalue, oninvalid) {
  return parsedInput("input", { value: value ?? "", placeholder }, parseNumber, onvalue, oninvalid);
}

export function textInput(value, placeholder, onvalue) {
  return parsedInput("input", { value: value ?? "", placeholder }, String, onvalue);
}

/** A list of texts, one on each line. */
export function linesInput(lines, onvalue) {
  const properties = { value: lines?.join("\n") ?? "", placeholder: "one on each line", rows: 2 };
  return parsedInput("textarea", properties, (text) => text.split(/\s*\n\s*/), onvalue);
}

export function jsonInput(value, example, onvalue) {
  const parse = (text) => {
    try {
      return JSON.parse(text);
    } catch {
      throw new Error(`Write it as JSON, such as ${example}.`);
    }
  };
  return parsedInput(
    "input",
    { value: JSON.stringify(value) ?? "", placeholder: `such as ${example}` },
    parse,
    onvalue,
  );
}
