// The findings, worst first. What is by design, and the checks that did not run, are folded away.

import { plainly, textNodes } from "./chips.js";
import { badge, counted, el, fill } from "./dom.js";
import { offsetsFigure } from "./offsets.js";

/** @import { Drawing } from "./drawing.js" */

/**
 * @typedef {object} Finding
 * @property {string} code
 * @property {string} title
 * @property {"error" | "warning" | "info"} severity
 * @property {string} confidence
 * @property {string} grounds What that confidence means.
 * @property {number[]} sides
 * @property {number} count
 * @property {string} message
 * @property {string | null} fix
 * @property {[number, number] | null} span
 * @property {string | null} witness
 * @property {string[]} flags
 * @property {string | null} link
 * @property {import("./offsets.js").Offsets | null} offsets
 */

/**
 * @typedef {object} Explanation
 * @property {Finding[]} findings
 * @property {{code: string, side: number, reason: string}[]} not_run
 * @property {string} causes Packed: for each divergence, a bit for each of `titles`.
 * @property {[code: string, title: string][]} titles
 * @property {[side: number, note: string][]} [notes]
 * @property {string | null} [problem]
 */

export class Findings {
  /** @param {(finding: Finding) => void} choose */
  constructor(choose) {
    this.choose = choose;
    /** @type {Map<Finding, HTMLElement>} */
    this.rows = new Map();
    // The folds outlive their contents, so that they stay as the user left them.
    this.byDesign = el("details");
    this.notRun = el("details");
    this.element = el(
      "div",
      { class: "findings", role: "region", "aria-label": "Findings", "aria-busy": "true" },
      el("p", { class: "folds muted" }, el("span", { class: "spinner" }), "Looking for causes, and running checks…"),
    );
  }

  dim() {
    this.element.ariaBusy = "true";
  }

  /**
   * @param {Explanation} explanation
   * @param {Drawing | null} drawing
   * @param {(HTMLElement | null)[]} tools A button for each finding.
   */
  show({ findings, not_run, notes = [], problem }, drawing, tools) {
    this.rows = new Map(findings.map((finding, index) => [finding, this.row(finding, drawing, tools[index])]));
    const [faults, harmless] = [false, true].map((isInfo) =>
      [...this.rows].filter(([finding]) => (finding.severity === "info") === isInfo).map(([, row]) => row),
    );
    const skipped = not_run.map(({ code, side, reason }) =>
      el("p", { class: "aside" }, badge(side), el("code", {}, code), el("span", {}, ...plainly(reason))),
    );
    fill(this.byDesign, el("summary", {}, `${counted(harmless.length, "finding")} by design`), ...harmless);
    fill(this.notRun, el("summary", {}, `${counted(skipped.length, "check")} not run`), ...skipped);
    fill(
      this.element,
      problem && el("p", { class: "aside problem", role: "alert" }, ...plainly(problem)),
      ...faults,
      ...notes.map(([side, note]) => el("p", { class: "aside" }, badge(side), el("span", {}, ...plainly(note)))),
      el(
        "div",
        { class: "folds" },
        !problem && el("span", { class: "muted" }, tally(findings, drawing)),
        harmless.length > 0 && this.byDesign,
        skipped.length > 0 && this.notRun,
      ),
    );
    this.element.ariaBusy = "false";
  }

  /** @param {Finding | null} chosen */
  mark(chosen) {
    for (const [finding, row] of this.rows) row.ariaCurrent = String(finding === chosen);
  }

  /**
   * @param {Finding} finding
   * @param {Drawing | null} drawing
   * @param {HTMLElement | null} tool
   */
  row(finding, drawing, tool) {
    const { severity, confidence, span } = finding;
    const onclick = (/** @type {Event} */ event) => {
      const isElsewhere = event.target instanceof Element && event.target.closest("a, .tool");
      if (span && !isElsewhere && this.element.ariaBusy === "false") this.choose(finding);
    };
    return el(
      "article",
      { class: `finding ${severity}${span ? " placed" : ""}`, "data-code": finding.code, onclick },
      el(
        "header",
        {},
        el("span", { class: "severity" }, severity),
        el(span ? "button" : "span", { class: "title", title: span && "Select its place" }, finding.title),
        el("span", { class: "whose" }, ...finding.sides.map(badge)),
        el("code", {}, finding.code),
        (span || finding.count > 1) && el("span", { class: "muted" }, counted(finding.count, "place")),
        el("span", { class: "muted" }, el("b", {}, confidence), `: ${finding.grounds}`),
        tool,
      ),
      el(
        "div",
        { class: "account" },
        el(
          "div",
          {},
          el("p", {}, ...plainly(finding.message)),
          finding.fix && el("p", {}, el("b", {}, "Fix: "), ...plainly(finding.fix)),
          witnessLine(finding),
        ),
        finding.offsets && drawing && offsetsFigure(finding.offsets, drawing, finding.sides[0]),
      ),
    );
  }
}

/**
 * @param {Finding[]} findings
 * @param {Drawing | null} drawing
 */
function tally(findings, drawing) {
  const counts = ["error", "warning"].flatMap((severity) => {
    const { length } = findings.filter((finding) => finding.severity === severity);
    return length ? [counted(length, severity)] : [];
  });
  return (
    counts.join(", ") ||
    (drawing?.lanes.length !== 0 ? "No errors or warnings" : "Findings appear once a tokenizer runs")
  );
}

/** @param {Finding} finding */
function witnessLine({ witness, flags, link }) {
  if (witness === null && !link) return null;
  return el(
    "p",
    { class: "witness" },
    witness !== null && el("b", {}, "A text that shows it:"),
    witness !== null && (witness ? el("bdi", { class: "chip" }, ...textNodes(witness, 300)) : "the empty text"),
    flags.length > 0 && el("code", {}, ...plainly(flags.join(" "))),
    link && el("a", { href: link, target: "_blank", rel: "noreferrer" }, "Open in Compare"),
  );
}
