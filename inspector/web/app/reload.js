// Carry the workspace's id over a reload, in this tab's own storage. The case goes with it, in case the server restarts.

const STORAGE_KEY = "tokenizer-inspector";

/**
 * @typedef {object} Kept
 * @property {string} workspace
 * @property {string} fragment
 * @property {string | null} text Null if it was too long to keep.
 * @property {string[]} specs
 * @property {(string | null)[]} permits
 * @property {any} settings
 * @property {any} view
 */

/** @param {Kept} kept */
export function keepForReload(kept) {
  for (const attempt of [kept, { ...kept, text: null, specs: [] }]) {
    try {
      sessionStorage.setItem(STORAGE_KEY, JSON.stringify(attempt));
      return;
    } catch {
      // The storage is full, or switched off.
    }
  }
}

/** @returns {Kept | null} */
export function keptOverReload() {
  try {
    const kept = JSON.parse(sessionStorage.getItem(STORAGE_KEY) ?? "null");
    const [arrival] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
    const isReturn = arrival.type === "back_forward" && [kept?.fragment, ""].includes(location.hash);
    // It stays in the storage, since the user may change the page before the workspace is back.
    if (kept?.workspace && (arrival.type === "reload" || isReturn)) return kept;
    sessionStorage.removeItem(STORAGE_KEY);
    return null;
  } catch {
    return null;
  }
}
