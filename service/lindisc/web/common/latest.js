// Keeping up with quick input.

/** Wraps `work` so that it never overlaps itself. Calls that arrive meanwhile become one more run. */
export function latestOnly(work) {
  let [running, wanted] = [false, false];
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    try {
      while (wanted) {
        wanted = false;
        await work();
      }
    } finally {
      running = false;
    }
  };
}
