// Numbers, times and names as people read them.

const formatter = (options) => new Intl.NumberFormat("en", options).format;
const significant = formatter({ maximumSignificantDigits: 4, useGrouping: "min2" }); // A year has no comma.
export const signed = (text) => text.replace("-", "−");

export const count = formatter({ maximumFractionDigits: 1 });
export const plural = (amount, noun, nouns = `${noun}s`) => `${count(amount)} ${amount === 1 ? noun : nouns}`;
export const moment = (text) => new Date(text).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });

export const day = (seconds) =>
  new Date(1000 * seconds).toLocaleDateString("en", { dateStyle: "medium", timeZone: "UTC" });

/** Cuts the middle, since long names tend to differ at one of their ends. */
export function shortened(text, limit) {
  const characters = [...text];
  const tail = Math.floor(limit / 3);
  if (characters.length > limit) characters.splice(limit - tail - 1, characters.length - limit + 1, "…");
  return characters.join("");
}

/** With at most `digits` significant digits, if they are given. */
export function number(exact, digits) {
  const value = digits ? Number(exact.toPrecision(digits)) : exact;
  const size = Math.abs(value);
  if (size === 0) return "0";
  if (size < 1e-4 || size >= 1e12) return signed(Number(value.toPrecision(3)).toExponential());
  return signed(size >= 1e4 ? count(Math.round(value)) : significant(value));
}

export const withSign = (value) => (value > 0 ? "+" : "") + number(value, 3);

/** Never rounds to all or nothing: 100% means that there is no error. */
export function percent(share) {
  if (share > 0.9995 && share < 1) return ">99.9%";
  if (share < 0.0005 && share > 0) return "<0.1%";
  return share % 1 ? `${(100 * share).toFixed(1)}%` : `${100 * share}%`;
}

export const sum = (values) => values.reduce((total, value) => total + value, 0);
export const capitalised = (text) => text.replace(/^./, (first) => first.toUpperCase());

/** The first few of a user's names, for a sentence. */
export function listed(names, limit = 5) {
  const shown = names.slice(0, limit).map((name) => `“${shortened(String(name), 40)}”`);
  return shown.join(", ") + (names.length > limit ? ` and ${count(names.length - limit)} more` : "");
}

/** Text as it is searched: without case or accents. */
export const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().replaceAll("ß", "ss");

export function duration(seconds) {
  if (seconds < 0.9995) return `${Math.max(1, Math.round(1000 * seconds))} ms`;
  return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
}
