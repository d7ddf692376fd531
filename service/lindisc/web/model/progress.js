// Following a model that trains in the background.

import { get, remove, unless } from "../common/api.js";
import { fill, h } from "../common/dom.js";
import { capitalised, count, duration, number } from "../common/format.js";
import { task } from "../common/task.js";
import { busy, button, card, hint } from "../common/widgets.js";

const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export const isUnfinished = ({ status }) => status === "queued" || status === "training";

/** Most trainings end at once. Waiting a moment for them spares a flash of the progress card. */
export async function settled(model, options) {
  for (let tries = 0; tries < 5 && isUnfinished(model); tries++) {
    await pause(50);
    model = await get(`models/${model.id}`, options);
  }
  return model;
}

/** Shows the view afresh when the training ends. A cancelled one is deleted, and gives way to the address `back`. */
export function progressCard(view, model, back) {
  const [bar, stage, figures] = [h("progress", { "aria-label": "Progress" }), busy(""), hint()];
  const [looking, cancelling] = [task(view), task(view)];
  let isCancelling = false;

  function show({ progress }) {
    const text = progress ? capitalised(progress.stage) : "Waiting to start";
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

  const look = () =>
    looking.load("Asking how far it is", async (options) => {
      const latest = await get(`models/${model.id}`, options).catch(unless(404));
      if (latest && isUnfinished(latest)) follow(latest);
      // A cancel whose answer is lost ends here too.
      else if (!latest && isCancelling) view.giveWayTo(back);
      else view.reload();
    });

  function follow(latest) {
    show(latest);
    setTimeout(look, 250);
  }

  function cancel() {
    isCancelling = true;
    cancelling.change("Cancelling the training", async (options) => {
      await remove(`models/${model.id}`, options);
      view.giveWayTo(back);
    });
  }

  follow(model);
  return card(
    "Training",
    bar,
    h("div.spread", {}, h("div", {}, stage, figures), button("Cancel", cancel)),
    cancelling,
    h("div.live", {}, looking),
    hint("You can leave this page. The model will be under Models."),
  );
}
