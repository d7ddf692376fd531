// Every criterion on the same folds. Nothing is stored, and each has a time limit, so a large table stays bearable.

import { post } from "../common/api.js";
import { fill, h } from "../common/dom.js";
import { duration, percent } from "../common/format.js";
import { busy, button, card, chip, hint, meter, named, table } from "../common/widgets.js";
import { optionsFor, sampleSet } from "./choices.js";

// With many rows, more folds add time and no precision.
const foldsFor = (rows) => (rows > 100_000 ? 3 : 5);
const SECONDS_EACH = 10;

const FEW_POINTS = { samples: [[0], [1], [2], [3]], labels: [0, 1, 0, 1] };

const accuracyOf = ({ measured }) => measured?.accuracy ?? -1;

async function measure(name, samples, options, signal) {
  const train = (request) => post(`train/${name}`, { ...request, store: false }, signal);
  // A solver is loaded or compiled at its first use, which must count neither as its time nor against its limit.
  await train({ ...FEW_POINTS, options: { solver: options.solver } });
  const { cross_validation: measured, report } = await train({ ...samples, options });
  const stoppedEarly = !report.converged || measured.warnings.some(({ code }) => code === "not_converged");
  return { measured, seconds: report.seconds, stoppedEarly };
}

export function comparisonCard({ rows }, criteria, choices, leaving, train) {
  const body = h("div.stack.comparison");
  const corner = h(
    "div.corner",
    {},
    button("Stop", () => stop.abort(), "quiet"),
  );
  const element = card("Comparison", corner, body);
  let stop = new AbortController();

  function cells(entry, best) {
    const { name, measured, seconds, stoppedEarly, error, state } = entry;
    if (!measured) {
      const text = error ? h("span.problem", {}, error.message) : state === "running" ? busy("Training") : hint(state);
      return [name, text, "", "", ""];
    }
    const notes = [
      measured.accuracy === best && chip("best", "good"),
      stoppedEarly && chip("not converged", "warning"),
    ];
    const use = button("Train", () => train(name), "quiet");
    use.ariaLabel = `Train ${name}`;
    const accuracy = h("span.measured", {}, h("strong", {}, percent(measured.accuracy)), meter(measured.accuracy));
    return [h("span.row", {}, name, notes), accuracy, percent(measured.balanced_accuracy), duration(seconds), use];
  }

  function show() {
    element.hidden = !choices.comparison;
    if (element.hidden) return;
    const { entries, label, folds, seconds, running } = choices.comparison;
    // Rows keep their places while results arrive, so that none moves under the pointer.
    const shown = running ? entries : entries.toSorted((a, b) => accuracyOf(b) - accuracyOf(a));
    const best = running ? null : accuracyOf(shown[0]);
    corner.hidden = !running;
    fill(
      body,
      table(
        ["Criterion", "Accuracy", "#Balanced", "#One fit", "#"],
        shown.map((entry) => cells(entry, best)),
      ),
      hint(
        ["Predicting ", named(label), ` on held-out rows, in ${folds} folds. Nothing was stored. `],
        [`Each criterion has ${seconds} s for all its fits; the options `, h("code", {}, "cv"), " and "],
        [h("code", {}, "time_limit"), " change that."],
      ),
    );
  }

  /** `onrefusal` hears of an error that is no fault of one criterion. */
  element.run = async (onrefusal) => {
    stop.abort();
    stop = new AbortController();
    const signal = AbortSignal.any([stop.signal, leaving]);
    const { cv: folds = foldsFor(rows), time_limit: seconds = SECONDS_EACH } = choices.sharedOptions;
    const samples = sampleSet(choices);
    const entries = criteria.map(({ name }) => ({ name, state: "Waiting", options: optionsFor(choices, name) }));
    const comparison = (choices.comparison = { entries, label: choices.label, folds, seconds, running: true });
    show();
    element.scrollIntoView({ block: "nearest" });
    // One at a time, so that the times are fair and the server keeps a slot for others.
    for (const entry of entries) {
      entry.state = "running";
      if (!signal.aborted) show();
      try {
        const options = { ...entry.options, cv: folds, time_limit: seconds };
        Object.assign(entry, await measure(entry.name, samples, options, signal));
      } catch (error) {
        if (!signal.aborted) entry.error = error;
      }
      entry.state = "Stopped";
      // The same refusal from the first two is about the table.
      if (entry === entries[1] && entry.error && entry.error.message === entries[0].error?.message) {
        choices.comparison = null;
        onrefusal(entry.error);
        break;
      }
    }
    comparison.running = false;
    show();
  };

  show();
  return element;
}
