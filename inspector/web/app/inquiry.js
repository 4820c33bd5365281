// The page's end of inquiry.py: findings and stages as they arrive, and the buttons that fix, shrink and undo.

import { el, fill } from "../viewer/dom.js";

export class Inquiry {
  /**
   * @param {import("../viewer/viewer.js").Viewer} viewer
   * @param {(action?: Record<string, unknown>) => void} send
   */
  constructor(viewer, send) {
    this.viewer = viewer;
    this.send = send;
    /** @type {number | null} The version whose findings have arrived. */
    this.version = null;
    /** The selection whose stages are shown or awaited. */
    this.selected = "null";
    /** @type {(HTMLButtonElement | null)[]} */
    this.shrinkers = [];
    /** @type {(HTMLButtonElement | null)[]} */
    this.fixers = [];
    this.undoLabel = el("span");
    const undoer = el("button", { onclick: () => send({ type: "undo" }) }, "Undo");
    this.undo = el("span", { class: "undo", role: "status", hidden: true }, this.undoLabel, undoer);
    viewer.onSelect = () => this.askForStages();
  }

  /**
   * @param {any} data
   * @param {number | null} drawn The version in the lanes.
   */
  update(data, drawn) {
    const { viewer } = this;
    this.undo.hidden = !data.undo;
    if (this.undoLabel.textContent !== (data.undo ?? "")) fill(this.undoLabel, data.undo);
    if (data.version !== drawn) return;
    if (data.explanation && this.version !== drawn) {
      this.version = drawn;
      const { findings, shrinkable, mendable } = data.explanation;
      this.shrinkers = [...findings].map((each, index) =>
        shrinkable[index] ? this.shrinker(each, index, drawn) : null,
      );
      this.fixers = [...findings].map((_, index) => (mendable[index] ? this.fixer(index, drawn) : null));
      viewer.explain(
        data.explanation,
        this.shrinkers.map((shrinker, index) => [this.fixers[index], shrinker].filter((button) => button !== null)),
      );
    }
    this.showFixing(data.is_fixing);
    this.showShrinking(data.shrinking, data.unshrunk);
    const { shown, stages } = viewer;
    if (shown && String(data.stages?.span) === this.selected && stages.element.ariaBusy === "true") {
      stages.show(data.stages, (side) => shown.heading(side));
    }
  }

  /**
   * @param {number} finding
   * @param {number | null} version
   */
  fixer(finding, version) {
    const onclick = () => version === this.version && this.send({ type: "fix", finding, version });
    return el("button", { class: "tool", title: "Mend a copy, and audit it", onclick }, "Fix");
  }

  /** @param {boolean} isFixing */
  showFixing(isFixing) {
    const label = isFixing ? "Fixing, below…" : "Fix";
    for (const button of this.fixers) {
      if (button && button.textContent !== label) fill(button, isFixing && el("span", { class: "spinner" }), label);
    }
  }

  /** There is a new drawing, so its findings and stages are yet to come. */
  forget() {
    this.version = null;
    this.selected = "";
    this.askForStages();
  }

  askForStages() {
    const { span, stages } = this.viewer;
    if (String(span) === this.selected) return;
    this.selected = String(span);
    stages.expect(Boolean(span));
    if (span) this.send();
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
      this.send({ type: "shrink", finding, version });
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
