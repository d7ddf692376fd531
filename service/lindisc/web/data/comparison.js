// Every criterion on the same rows. Nothing is stored, and each has a time limit, so a large table stays bearable.

import { post } from "../common/api.js";
import { fill, h } from "../common/dom.js";
import { duration, number, percent } from "../common/format.js";
import { inOwnWords } from "../common/messages.js";
import { task } from "../common/task.js";
import { busy, button, card, chip, corner, hint, meter, named, table } from "../common/widgets.js";
import { foldsFor } from "./choices.js";
import { startTraining } from "./training.js";

const SECONDS_EACH = 10;

const accuracyOf = ({ measured }) => measured?.accuracy ?? -1;

async function measure({ name, request }, signal) {
  const { cross_validation: heldOut, report } = await post(`train/${name}`, { ...request, store: false }, { signal });
  const stoppedEarly = !report.converged || heldOut.warnings.some(({ code }) => code === "not_converged");
  const { accuracy, log_loss: loss, baseline_accuracy: baseline } = heldOut;
  return { accuracy, loss, baseline, seconds: report.seconds, stoppedEarly };
}

/** Each line keeps the request that was measured, and that is what its button trains. The tab keeps the lines. */
export function comparisonCard(view, dataset, criteria, choices) {
  const storageKey = `lindisc-comparison ${dataset.name} ${dataset.created_at}`;
  const [body, status] = [h("div.stack.comparison"), task(view)];
  const stopButton = corner(button("Stop", () => running.abort(), "quiet"));
  const element = card("Comparison", stopButton, body, status);
  let entries = JSON.parse(sessionStorage.getItem(storageKey)) ?? [];
  let running = null;

  function cells(entry, best) {
    const { name, request, measured, problem } = entry;
    if (problem) return [name, h("span.problem", {}, inOwnWords(problem)), "", "", ""];
    if (!measured) {
      const isNext = entry === entries.find((other) => !other.measured && !other.problem);
      return [name, running && isNext ? busy("Training") : hint(running ? "Waiting" : "Not tried"), "", "", ""];
    }
    const { accuracy, loss, seconds, stoppedEarly } = measured;
    const notes = [accuracy === best && chip("best", "good"), stoppedEarly && chip("not converged", "warning")];
    const train = button("Train", () => startTraining(view, status, name, request), "quiet");
    train.ariaLabel = `Train ${name}`;
    const share = h("span.measured", {}, h("strong", {}, percent(accuracy)), meter(accuracy));
    return [h("span.row", {}, name, notes), share, number(loss), duration(seconds), train];
  }

  function show() {
    element.hidden = !entries.length;
    if (element.hidden) return;
    // Rows keep their places while results arrive, so that none moves under the pointer.
    const shown = running ? entries : entries.toSorted((a, b) => accuracyOf(b) - accuracyOf(a));
    const best = entries.every(({ measured, problem }) => measured || problem) ? accuracyOf(shown[0]) : null;
    const { label, options } = entries[0].request;
    const baseline = entries.findLast(({ measured }) => measured)?.measured.baseline;
    stopButton.hidden = !running;
    fill(
      body,
      table(
        ["Criterion", "Accuracy", "#Log loss", "#One fit", "#"],
        shown.map((entry) => cells(entry, best)),
      ),
      hint(
        [
          "Predicting ",
          named(label),
          ` on held-out rows, in ${options.cv} folds, with ${options.time_limit} s for each criterion. `,
        ],
        baseline && `Always answering the commonest class gives ${percent(baseline)}. `,
        "Train uses the settings that were compared.",
      ),
    );
  }

  /** `onrefusal` hears of an error that is no fault of one criterion. */
  element.run = async (onrefusal) => {
    running?.abort();
    const own = (running = new AbortController());
    const signal = AbortSignal.any([own.signal, view.signal]);
    entries = criteria.map(({ name }) => {
      const { options, ...request } = structuredClone(choices.request(name));
      return {
        name,
        request: { ...request, options: { cv: foldsFor(dataset), time_limit: SECONDS_EACH, ...options } },
      };
    });
    show();
    element.scrollIntoView({ block: "nearest" });
    // One at a time, so that the times are fair and the server keeps a slot for others.
    for (const entry of entries) {
      try {
        entry.measured = await measure(entry, signal);
      } catch (error) {
        if (signal.aborted) break;
        entry.problem = error.message;
        // The same refusal from the first two is about the table.
        if (entry === entries[1] && entry.problem === entries[0].problem) {
          entries = [];
          onrefusal(error);
        }
      }
      sessionStorage.setItem(storageKey, JSON.stringify(entries));
      if (!entries.length) break;
      show();
    }
    if (running === own) running = null;
    show();
  };

  show();
  return element;
}
