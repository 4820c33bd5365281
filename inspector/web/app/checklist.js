// An audit's checks, each with its findings. It fills in as the audit runs.

import { plainly } from "../viewer/chips.js";
import { el } from "../viewer/dom.js";
import { FindingList } from "./finding-list.js";

/** @import { Check, Listed, Listing } from "./finding-list.js" */

/** @type {Record<string, [sign: string, meaning: string]>} */
const MARKS = {
  passed: ["✓", "Passed"],
  failed: ["✗", "Failed"],
  warned: ["!", "Has a warning"],
  unchecked: ["?", "Not checked"],
  "not-applicable": ["–", "Does not apply"],
  running: ["…", "Still running"],
};

export class Checklist extends FindingList {
  /** @param {Listing} listing */
  contents(listing) {
    // A limit is said in its check's own words, so its finding is folded away, as a note is.
    const isAside = (/** @type {Listed} */ finding) => finding.severity === "info" || finding.limit;
    const lines = listing.checks.map((check) => {
      const isOwn = (/** @type {Listed} */ finding) => finding.check === check.id;
      const faults = this.rows(listing, (finding) => isOwn(finding) && !isAside(finding));
      const asides = this.rows(listing, (finding) => isOwn(finding) && isAside(finding));
      const state = stateOf(check, listing.is_done, faults.length > 0);
      const lead = listing.findings[listing.findings.find((each) => isOwn(each) && each.lead !== null)?.lead ?? -1];
      const elsewhere = lead && !isOwn(lead) && listing.checks.find(({ id }) => id === lead.check);
      const told = { ...check, detail: check.detail + (elsewhere ? ` See “${elsewhere.title}”.` : "") };
      const isUnremarkable = check.is_routine && state !== "failed" && (!listing.is_done || state !== "unchecked");
      return (
        !(isUnremarkable && !faults.length && !asides.length) &&
        line(told, state, faults, state === "running" ? [] : asides)
      );
    });
    const isUnasked = (/** @type {Listed} */ finding) => !listing.checks.some(({ id }) => id === finding.check);
    return [
      el("ul", { class: "checklist", "aria-label": "Checks", "aria-busy": String(!listing.is_done) }, ...lines),
      ...this.rows(listing, (finding) => isUnasked(finding) && !isAside(finding)),
      this.fold(
        "note",
        this.rows(listing, (finding) => isUnasked(finding) && isAside(finding)),
      ),
    ];
  }
}

/** @type {(check: Check, isDone: boolean, hasFaults: boolean) => string} */
function stateOf({ state }, isDone, hasFaults) {
  if (state === "unchecked" && !isDone) return "running";
  return hasFaults && state !== "failed" && state !== "unchecked" ? "warned" : state;
}

/** @type {(check: Check, state: string, faults: HTMLElement[], asides: HTMLElement[]) => HTMLElement} */
function line({ id, title, detail }, state, faults, asides) {
  const [sign, meaning] = MARKS[state];
  const hasError = faults.some((row) => row.matches(".error"));
  const said = state === "running" ? [] : plainly(detail);
  return el(
    "li",
    { class: state, "data-check": id },
    el("span", { class: "sign", role: "img", "aria-label": meaning, title: meaning }, sign),
    el("b", {}, title),
    el(
      "div",
      {},
      asides.length ? el("details", {}, el("summary", {}, ...said), ...asides) : !hasError && el("p", {}, ...said),
      ...faults,
    ),
  );
}
