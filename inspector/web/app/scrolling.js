// Streamlit draws a page part by part, so a scroll to some part has to be repeated as the page grows.

const LONGEST_MS = 120_000;
/** @type {Map<string, number>} How far down each page was when the user last did something on it. */
const places = new Map();
let isGoingBack = false;
addEventListener("popstate", () => {
  isGoingBack = true;
});

/**
 * Scroll now and whenever the page grows, until the user does anything.
 * @param {() => void} scroll
 */
function keepScrolling(scroll) {
  const page = document.querySelector('[data-testid="stMainBlockContainer"]');
  if (!page) return;
  const [observer, listeners] = [new ResizeObserver(scroll), new AbortController()];
  const signal = AbortSignal.any([listeners.signal, AbortSignal.timeout(LONGEST_MS)]);
  signal.onabort = () => observer.disconnect();
  for (const type of ["wheel", "keydown", "pointerdown", "popstate"]) {
    addEventListener(type, () => listeners.abort(), { signal, capture: true, passive: true });
  }
  observer.observe(page);
}

export function revealRepair() {
  keepScrolling(() => document.querySelector(".st-key-repair")?.scrollIntoView({ block: "nearest" }));
}

/**
 * Back returns to where the user was on a page. Until `signal`, note where that is.
 * @param {string} page
 * @param {AbortSignal} signal
 */
export function returnToPlace(page, signal) {
  const main = () => document.querySelector('[data-testid="stMain"]');
  const top = places.get(page);
  if (isGoingBack && top) keepScrolling(() => main()?.scrollTo({ top }));
  isGoingBack = false;
  const note = () => places.set(page, main()?.scrollTop ?? 0);
  addEventListener("pointerdown", note, { signal, capture: true });
  addEventListener("keydown", ({ key }) => key === "Enter" && note(), { signal, capture: true });
}
