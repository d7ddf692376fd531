// An axis: where a value lies along it, and which values are written beside it.

import { number, signed } from "../common/format.js";

export function extent(values) {
  const finite = values.filter(Number.isFinite);
  return [finite.reduce((a, b) => Math.min(a, b), Infinity), finite.reduce((a, b) => Math.max(a, b), -Infinity)];
}

function roundStep(least) {
  const decade = 10 ** Math.floor(Math.log10(least));
  return decade * [1, 2, 5, 10].find((factor) => factor * decade >= least * (1 - 1e-9));
}

function multiples(step, low, high) {
  const first = Math.ceil(low / step - 1e-9);
  return Array.from({ length: Math.floor(high / step + 1e-9) - first + 1 }, (_, index) => (first + index) * step || 0);
}

/** Writes a tick briefly, with the digits that tell it from its neighbours. */
function tickFormat(step, largest) {
  const digits = Math.min(15, Math.max(1, Math.ceil(Math.log10(largest / step)) + 1));
  const notation = largest < 1e-3 || largest >= 1e15 ? "scientific" : largest >= 1e4 ? "compact" : "standard";
  const { format } = new Intl.NumberFormat("en", { notation, maximumSignificantDigits: digits, useGrouping: false });
  return (value) => (value ? signed(format(value)).replace("E-", "e−") : "0");
}

/**
 * `{title, ticks, shareOf, valueAt}` of an axis that holds `values`. Ticks are pairs of a value and its text. `padding`
 * is the share of room at each end, and `step` the least distance between ticks.
 */
export function linearAxis(title, values, { padding = 0, step: leastStep = 0, mostSteps = 6, format, ticks } = {}) {
  let [low, high] = extent(values);
  const room = high > low ? padding * (high - low) : Math.abs(low) / 2 || 1;
  [low, high] = [low - room, high + room];
  const step = Math.max(leastStep, roundStep((high - low) / mostSteps));
  format ??= tickFormat(step, Math.max(-low, high));
  return {
    title,
    ticks: ticks ?? multiples(step, low, high).map((value) => [value, format(value)]),
    shareOf: (value) => (value - low) / (high - low),
    valueAt: (share) => low + share * (high - low),
  };
}

/** Logarithmic, where the values are positive and span decades. */
export function decadeAxis(title, values) {
  const [low, high] = extent(values);
  if (!(low > 0 && high > 100 * low)) return linearAxis(title, values, { padding: 0.05 });
  const powers = linearAxis(title, [low, high].map(Math.log10), { padding: 0.05, step: 1 });
  return {
    title,
    ticks: powers.ticks.map(([power]) => [10 ** power, number(10 ** power)]),
    shareOf: (value) => powers.shareOf(Math.log10(value)),
    valueAt: (share) => 10 ** powers.valueAt(share),
  };
}

export function shareAxis(title, highest = 1) {
  const format = (share) => `${Number((100 * share).toPrecision(3))}%`;
  return linearAxis(title, [0, highest], { format });
}

const DAY = 86_400;
const MONTH = 30.44 * DAY;

/** For seconds since 1970. Ticks fall on the first of a month where the span has several. */
export function timeAxis(title, seconds) {
  const [low, high] = extent(seconds);
  const written = (parts) => (at) => new Date(1000 * at).toLocaleString("en", { ...parts, timeZone: "UTC" });
  if (high - low < 3 * MONTH) {
    const [unit, parts] =
      high - low < 2 * DAY ? [3600, { timeStyle: "short" }] : [DAY, { month: "short", day: "numeric" }];
    const ticks = multiples(unit * Math.max(1, Math.ceil((high - low) / unit / 4)), low, high);
    return linearAxis(title, seconds, { ticks: ticks.map((at) => [at, written(parts)(at)]) });
  }
  const least = (high - low) / MONTH / 4;
  const step = [1, 2, 3, 6].find((months) => months >= least) ?? 12 * Math.max(1, roundStep(least / 12));
  const firsts = multiples(step, low / MONTH - 1, high / MONTH + 1).map((month) => Date.UTC(1970, month) / 1000);
  const format = written(step < 12 ? { year: "numeric", month: "short" } : { year: "numeric" });
  return linearAxis(title, seconds, {
    ticks: firsts.filter((at) => at >= low && at <= high).map((at) => [at, format(at)]),
  });
}
