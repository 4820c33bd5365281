// The findings of an audit or a scan, each with a button that opens its witness in Compare.
import { el } from "../viewer/dom.js";
import { Findings } from "../viewer/findings.js";

export class FindingList {
  /** @param {HTMLElement | ShadowRoot} parent */
  constructor(parent) {
    this.findings = new Findings(() => {});
    this.shown = "";
    parent.appendChild(el("div", { class: "inspector finding-list" }, this.findings.element));
  }

  /** @type {(data: import("../viewer/findings.js").Explanation & {keys: ([key: string, page: string] | null)[]}, trigger: import("./channel.js").Trigger) => void} */
  update(data, trigger) {
    this.trigger = trigger;
    // Drawing the same findings again would take the focus from their buttons.
    if (this.shown === JSON.stringify(data)) return;
    this.shown = JSON.stringify(data);
    const opener = (/** @type {string} */ key, /** @type {string} */ page) =>
      el("button", { class: "tool", onclick: () => this.trigger?.("request", key) }, `Open in ${page}`);
    this.findings.show(
      data,
      null,
      data.keys.map((key) => (key === null ? [] : [opener(...key)])),
    );
  }

  close() {}
}
