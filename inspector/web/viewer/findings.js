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
 * @property {string} kind
 * @property {number | null} lead The index of the finding that it is drawn inside, since they have one root.
 * @property {import("./offsets.js").Offsets | null} offsets
 */

/**
 * @typedef {object} Explanation
 * @property {Finding[]} findings
 * @property {{code: string, side: number, reason: string}[]} not_run
 * @property {string} verdict It may say more than the drawing's, which knows no findings.
 * @property {string} tone The verdict's colour.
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
    /** @type {Set<string>} The findings that the user has opened. They stay open as the text changes. */
    this.opened = new Set();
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
   * @param {HTMLElement[][]} tools The buttons for each finding.
   */
  show({ findings, not_run, notes = [], problem, tone }, drawing, tools) {
    const focused = this.element.querySelector(".finding :focus")?.closest(".finding")?.getAttribute("data-key");
    this.rows = new Map();
    findings.forEach((finding, index) => {
      const parts = findings.filter((other) => other.lead === index);
      if (finding.lead === null) this.rows.set(finding, this.row(finding, parts, drawing, tools[index] ?? []));
    });
    const [faults, harmless] = [false, true].map((isInfo) =>
      [...this.rows].filter(([finding]) => (finding.severity === "info") === isInfo).map(([, row]) => row),
    );
    const skipped = not_run.map(({ code, side, reason }) =>
      el("p", { class: "aside" }, badge(side), el("code", {}, code), el("span", {}, ...plainly(reason))),
    );
    fill(this.byDesign, el("summary", {}, `${counted(harmless.length, "note")}`), ...harmless);
    fill(this.notRun, el("summary", {}, `${counted(skipped.length, "check")} not run`), ...skipped);
    fill(
      this.element,
      problem && el("p", { class: "aside problem", role: "alert" }, ...plainly(problem)),
      ...faults,
      ...notes.map(([side, note]) => el("p", { class: "aside" }, badge(side), el("span", {}, ...plainly(note)))),
      el(
        "div",
        { class: "folds" },
        !problem && el("span", { class: "muted" }, tally([...this.rows.keys()], drawing, tone)),
        harmless.length > 0 && this.byDesign,
        skipped.length > 0 && this.notRun,
      ),
    );
    this.element.ariaBusy = "false";
    const again = [...this.rows.values()].find((row) => row.dataset.key === focused);
    again?.querySelector("button")?.focus({ preventScroll: true });
  }

  /** @param {Finding | null} chosen */
  mark(chosen) {
    for (const [finding, row] of this.rows) row.ariaCurrent = String(finding === chosen);
  }

  /**
   * One line, which opens to the evidence, the proof and the fix.
   * @param {Finding} finding
   * @param {Finding[]} parts Those with the same root.
   * @param {Drawing | null} drawing
   * @param {HTMLElement[]} tools
   */
  row(finding, parts, drawing, tools) {
    const { severity, confidence, span } = finding;
    const key = String([finding.code, finding.kind, finding.sides]);
    const account = accountOf(finding, parts, drawing);
    const title = el("button", { class: "title" }, finding.title);
    const show = (/** @type {boolean} */ isOpen) => {
      account.hidden = !isOpen;
      title.ariaExpanded = String(isOpen);
      this.opened[isOpen ? "add" : "delete"](key);
    };
    show(this.opened.has(key));
    const onclick = (/** @type {Event} */ event) => {
      if (event.target instanceof Element && event.target.closest(".tool")) return;
      show(!this.opened.has(key));
      if (span && this.opened.has(key) && this.element.ariaBusy === "false") this.choose(finding);
    };
    const header = el(
      "header",
      { onclick },
      el("span", { class: "severity" }, severity),
      title,
      el("span", { class: "whose" }, ...finding.sides.map(badge)),
      el("span", { class: "gist muted", "aria-hidden": "true" }, ...plainly(finding.message.slice(0, 200))),
      el("span", { class: "confidence", title: finding.grounds }, confidence),
      ...tools,
    );
    return el("article", { class: `finding ${severity}`, "data-code": finding.code, "data-key": key }, header, account);
  }
}

/**
 * @param {Finding} finding
 * @param {Finding[]} parts
 * @param {Drawing | null} drawing
 */
function accountOf(finding, parts, drawing) {
  /** @type {(name: string, ...contents: import("./dom.js").Child[]) => HTMLElement[]} */
  const entry = (name, ...contents) => [el("dt", {}, name), el("dd", {}, ...contents)];
  const evidence = (/** @type {Finding} */ each) => [
    ...plainly(each.message),
    " ",
    el("code", { "data-code": each.code }, each.code),
    each.offsets && drawing && offsetsFigure(each.offsets, drawing, each.sides[0]),
  ];
  const { span, count, witness, link } = finding;
  const first = span && drawing && `${count > 1 ? "first at " : "at "}${drawing.lineAndColumn(span[0])}`;
  return el(
    "dl",
    { class: "account" },
    ...entry("Evidence", ...evidence(finding)),
    ...parts.flatMap((part) => entry(part.code === "loader-override" ? "Because" : "Also", ...evidence(part))),
    ...(first || count > 1 ? entry("Where", [counted(count, "place"), first].filter(Boolean).join(", ")) : []),
    ...entry("Proof", `${finding.confidence[0].toUpperCase()}${finding.confidence.slice(1)}: ${finding.grounds}.`),
    ...(finding.fix ? entry("Fix", ...plainly(finding.fix)) : []),
    ...(witness !== null || link ? entry("Shown by", witnessLine(finding)) : []),
  );
}

/**
 * @param {Finding[]} findings
 * @param {Drawing | null} drawing
 * @param {string} tone
 */
function tally(findings, drawing, tone) {
  const counts = ["error", "warning"].flatMap((severity) => {
    const { length } = findings.filter((finding) => finding.severity === severity);
    return length ? [counted(length, severity)] : [];
  });
  if (drawing?.lanes.length === 0) return counts.join(", ") || "Findings appear once a tokenizer runs";
  const isUnfinished = tone === "unfinished" || drawing?.sides.some((side) => side.status !== "ran");
  return counts.join(", ") || (isUnfinished ? "Nothing found, but not all was checked" : "No errors or warnings");
}

/** @param {Finding} finding */
function witnessLine({ witness, flags, link }) {
  return el(
    "p",
    { class: "witness" },
    witness !== null && (witness ? el("bdi", { class: "chip" }, ...textNodes(witness, 300)) : "the empty text"),
    flags.length > 0 && el("code", {}, ...plainly(flags.join(" "))),
    link && el("a", { href: link, target: "_blank", rel: "noreferrer" }, "Open in Compare"),
  );
}
