// A view's hold on the page. It ends when the view is left, and then the view can change neither address nor screen.

const kindOf = (value) => (Array.isArray(value) ? "list" : value === null ? "null" : typeof value);

function queryOf(state) {
  const text = (value) => (typeof value === "string" ? value : JSON.stringify(value));
  const given = Object.entries(state).filter(([, value]) => value !== undefined && value !== "");
  const query = new URLSearchParams(given.map(([key, value]) => [key, text(value)]));
  return query.size ? `?${query}` : "";
}

export const addressOf = (path, state = {}) => `#/${path}${queryOf(state)}`;

/** The view at the present address: `#/section/name?state`. `signal` fires when it is left. */
export function currentView(signal, reload) {
  const [, path, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)/);
  const state = Object.fromEntries(new URLSearchParams(query));

  return {
    path,
    signal,
    state,
    /** Starts the view afresh. */
    reload: () => signal.aborted || reload(),
    go: (address) => signal.aborted || location.assign(address),
    /** Like `go`, for a view to which Back should not lead. */
    giveWayTo: (address) => signal.aborted || location.replace(address),

    /** What the address says, if it is of the same kind as `usual`. */
    recall(key, usual) {
      if (typeof usual === "string" || typeof state[key] !== "string") return state[key] ?? usual;
      try {
        const value = JSON.parse(state[key]);
        return kindOf(value) === kindOf(usual) ? value : usual;
      } catch {
        return usual;
      }
    },

    /** Writes into the address, so that a reload, Back and a copied link lead here. Undefined removes a key. */
    remember(changes) {
      Object.assign(state, changes);
      if (!signal.aborted) history.replaceState(history.state, "", addressOf(path, state));
    },
  };
}
