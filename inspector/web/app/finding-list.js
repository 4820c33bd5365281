// The findings of an audit or a scan, with buttons that mend a side or open a witness in Compare.
import { el } from "../viewer/dom.js";
import { Findings } from "../viewer/findings.js";

export class FindingList {
  /** @param {HTMLElement | ShadowRoot} parent */
  constructor(parent) {
    this.findings = new Findings(() => {});
    this.shown = "";
    parent.appendChild(el("div", { class: "inspector finding-list" }, this.findings.element));
  }

  /** @type {(data: import("../viewer/findings.js").Explanation & {keys: ([key: string, page: string] | null)[], fixers: (string | null)[]}, trigger: import("./channel.js").Trigger) => void} */
  update(data, trigger) {
    this.trigger = trigger;
    // Drawing the same findings again would take the focus from their buttons.
    if (this.shown === JSON.stringify(data)) return;
    this.shown = JSON.stringify(data);
    const tool = (/** @type {string} */ key, /** @type {string} */ label) =>
      el("button", { class: "tool", onclick: () => this.trigger?.("request", key) }, label);
    const tools = data.keys.map((opener, index) => {
      const fixer = data.fixers[index];
      return [...(fixer ? [tool(fixer, "Fix")] : []), ...(opener ? [tool(opener[0], `Open in ${opener[1]}`)] : [])];
    });
    this.findings.show(data, null, tools);
  }

  close() {}
}
