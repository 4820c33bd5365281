// The page's end of inquiry.py: findings and stages as they arrive, and the buttons that fix and shrink.

import { el, fill } from "../viewer/dom.js";
import { revealRepair } from "./scrolling.js";

export class Inquiry {
  /**
   * @param {import("../viewer/viewer.js").Viewer} viewer
   * @param {import("./tab.js").Tab} tab
   */
  constructor(viewer, tab) {
    this.viewer = viewer;
    this.tab = tab;
    /** @type {number | null} The version whose findings have arrived. */
    this.version = null;
    /** The selection whose stages are shown or awaited. */
    this.selected = "null";
    /** @type {(HTMLButtonElement | null)[]} */
    this.shrinkers = [];
    /** @type {(HTMLButtonElement | null)[]} */
    this.fixers = [];
    viewer.onSelect = () => this.askForStages();
  }

  /** @param {Record<string, any>} update */
  follow({ explanation, stages, shrinks }) {
    const { viewer } = this;
    const { drawing, shown } = viewer;
    if (!drawing?.version || !shown) return;
    if (explanation) {
      const { version } = drawing;
      const { findings, shrinkable, mendable } = explanation;
      this.version = version;
      this.shrinkers = [...findings].map((each, index) =>
        shrinkable[index] ? this.shrinker(each, index, version) : null,
      );
      this.fixers = [...findings].map((_, index) => (mendable[index] ? this.fixer(index, version) : null));
      viewer.explain(
        explanation,
        this.shrinkers.map((shrinker, index) => [this.fixers[index], shrinker].filter((button) => button !== null)),
      );
    }
    this.showFixing(Boolean(this.tab.state.runs?.repair));
    if (shrinks) this.showShrinking(shrinks.busy, shrinks.unshrunk);
    if (String(stages?.span) === this.selected) viewer.stages.show(stages, (side) => shown.heading(side));
  }

  /**
   * @param {number} finding
   * @param {number} version
   */
  fixer(finding, version) {
    const onclick = () => {
      if (version !== this.version) return;
      this.tab.act({ type: "fix", finding, version });
      revealRepair();
    };
    return el("button", { class: "tool", title: "Mend a copy, and audit it", onclick }, "Fix");
  }

  /** @param {boolean} isFixing */
  showFixing(isFixing) {
    const label = isFixing ? "Fixing…" : "Fix";
    for (const button of this.fixers) {
      if (button && button.textContent !== label) fill(button, isFixing && el("span", { class: "spinner" }), label);
    }
  }

  /** There is a new drawing, so its findings and stages are yet to come. */
  forget() {
    this.version = null;
    this.selected = this.viewer.span ? "" : "null";
    this.viewer.stages.expect(Boolean(this.viewer.span));
    this.askForStages();
  }

  askForStages() {
    const { span, stages } = this.viewer;
    if (String(span) === this.selected) return;
    this.selected = String(span);
    stages.expect(Boolean(span));
    this.tab.send();
  }

  /**
   * @param {import("../viewer/findings.js").Finding} what
   * @param {number} finding
   * @param {number | null} version
   */
  shrinker({ witness }, finding, version) {
    const onclick = () => {
      if (version !== this.version) return;
      this.showShrinking(finding);
      this.tab.act({ type: "shrink", finding, version });
    };
    const [value, title] =
      witness === null
        ? ["Shrink", "Find the shortest text that shows this"]
        : ["Try it", "Put that text in the editor"];
    return el("button", { class: "tool", value, title, onclick }, value);
  }

  /**
   * @param {number | null | undefined} busy
   * @param {Record<number, string>} unshrunk
   */
  showShrinking(busy, unshrunk = {}) {
    this.shrinkers.forEach((button, finding) => {
      if (!button) return;
      const label = unshrunk[finding] ?? (finding === busy ? "Shrinking…" : button.value);
      button.ariaDisabled = String(finding in unshrunk); // a button that is really disabled loses the focus
      if (button.textContent !== label) fill(button, finding === busy && el("span", { class: "spinner" }), label);
    });
  }
}
