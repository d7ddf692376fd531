// Following a model that trains in the background.

import { get } from "../common/api.js";
import { fill, h } from "../common/dom.js";
import { count, duration, number } from "../common/format.js";
import { busy, button, card, failure, hint } from "../common/widgets.js";

const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export const isUnfinished = ({ status }) => status === "queued" || status === "training";

/** Most trainings end at once. Waiting a moment for them spares a flash of the progress card. */
export async function settled(model, signal) {
  for (let tries = 0; tries < 5 && isUnfinished(model); tries++) {
    await pause(50);
    model = await get(`models/${model.id}`, signal);
  }
  return model;
}

export function progressCard(model, leaving, onend, oncancel) {
  const [bar, stage, figures] = [h("progress", { "aria-label": "Progress" }), busy(""), hint()];
  const cancelled = new AbortController();
  const signal = AbortSignal.any([leaving, cancelled.signal]);
  const cancel = () => {
    cancelled.abort();
    oncancel();
  };
  const note = hint("You can leave this page. The model will be under Models.");
  const body = h(
    "div.stack",
    {},
    bar,
    h("div.spread", {}, h("div", {}, stage, figures), button("Cancel", cancel)),
    note,
  );

  function show({ progress }) {
    const text = progress ? progress.stage.replace(/^./, (first) => first.toUpperCase()) : "Waiting to start";
    if (stage.textContent !== text) fill(stage, text);
    if (!progress) return;
    const { iteration, objective, seconds } = progress;
    const parts = [
      duration(seconds),
      iteration && `iteration ${count(iteration)}`,
      typeof objective === "number" && `objective ${number(objective)}`,
    ];
    fill(figures, parts.filter(Boolean).join(" · "));
    // The fit on all rows comes first, and each fold takes about as long.
    const [, fold, folds] = progress.stage.match(/^fold (\d+) of (\d+)/) ?? [];
    if (fold) bar.value = fold / (Number(folds) + 1);
  }

  async function follow() {
    for (let latest = model; isUnfinished(latest); latest = await get(`models/${model.id}`, signal)) {
      show(latest);
      await pause(250);
    }
    onend();
  }

  follow().catch((error) => signal.aborted || fill(body, failure(error, [button("Look again", onend)])));
  return card("Training", body);
}
