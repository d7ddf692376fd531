// Numbers, times and names as people read them.

const formatter = (options) => new Intl.NumberFormat("en", options).format;
const significant = formatter({ maximumSignificantDigits: 4 });
const signed = (text) => text.replace("-", "−");

export const count = formatter({ maximumFractionDigits: 1 });
export const plural = (amount, noun, nouns = `${noun}s`) => `${count(amount)} ${amount === 1 ? noun : nouns}`;
export const moment = (text) => new Date(text).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });

/** Cuts the middle, since long names tend to differ at one of their ends. */
export function shortened(text, limit) {
  const characters = [...text];
  const tail = Math.floor(limit / 3);
  if (characters.length > limit) characters.splice(limit - tail - 1, characters.length - limit + 1, "…");
  return characters.join("");
}

export function number(value) {
  const size = Math.abs(value);
  if (size === 0) return "0";
  if (size < 1e-4 || size >= 1e12) return signed(Number(value.toPrecision(3)).toExponential());
  return signed(size >= 1e4 ? count(Math.round(value)) : significant(value));
}

/** Never rounds to all or nothing: 100% means that there is no error. */
export function percent(share) {
  if (share > 0.9995 && share < 1) return ">99.9%";
  if (share < 0.0005 && share > 0) return "<0.1%";
  return share % 1 ? `${(100 * share).toFixed(1)}%` : `${100 * share}%`;
}

export function duration(seconds) {
  if (seconds < 0.9995) return `${Math.max(1, Math.round(1000 * seconds))} ms`;
  return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
}
