// Carry the case over a reload, in this tab's own storage.

const STORAGE_KEY = "tokenizer-inspector";

/** @typedef {{text: string, specs: string[], permits?: (string | null)[], settings: any, view: any}} OnScreen */

/** @param {OnScreen} onScreen */
export function keepForReload(onScreen) {
  try {
    sessionStorage.setItem(STORAGE_KEY, JSON.stringify(onScreen));
  } catch {
    // Storage is full or switched off, so a reload starts afresh.
  }
}

/** @returns {OnScreen | null} */
export function keptOverReload() {
  try {
    const kept = sessionStorage.getItem(STORAGE_KEY);
    sessionStorage.removeItem(STORAGE_KEY);
    const [arrival] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
    // A link in the address is the fuller record.
    return kept && arrival.type !== "navigate" && !location.hash ? JSON.parse(kept) : null;
  } catch {
    return null;
  }
}
