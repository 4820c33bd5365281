// The findings of a scan, with each witness as lanes, and buttons that mend a side or open the witness.

import { el, fill } from "../viewer/dom.js";
import { Findings } from "../viewer/findings.js";
import { Component } from "./component.js";
import { revealRepair } from "./scrolling.js";
import { witnessFigure } from "./witness.js";

/** @typedef {import("../viewer/findings.js").Finding & Record<string, any>} Listed */
/** @typedef {{id: string, state: string, title: string, detail: string, is_routine: boolean}} Check */
/** @typedef {{version: number, is_done: boolean, checks: Check[], findings: Listed[]}} Listing */

export class FindingList extends Component {
  /** @param {ConstructorParameters<typeof Component>} parts */
  constructor(...parts) {
    super(...parts);
    this.findings = new Findings(() => {});
    /** @type {Listing | null} */
    this.shown = null;
  }

  follow() {
    const listing = this.tab.state.listing?.version === this.data.version ? this.tab.state.listing : null;
    // Drawing the same findings again would take the focus from their buttons.
    if (listing === this.shown) return;
    this.shown = listing;
    fill(this.root, listing && el("div", { class: "findings" }, ...this.contents(listing)));
  }

  /**
   * @param {Listing} listing
   * @returns {import("../viewer/dom.js").Child[]}
   */
  contents(listing) {
    const isNote = (/** @type {Listed} */ finding) => finding.severity === "info";
    return [...this.rows(listing, (finding) => !isNote(finding)), this.fold("note", this.rows(listing, isNote))];
  }

  /** @type {(noun: string, rows: HTMLElement[]) => HTMLElement | false} */
  fold(noun, rows) {
    const summary = el("summary", {}, `${rows.length} ${noun}${rows.length === 1 ? "" : "s"}`);
    return rows.length > 0 && el("div", { class: "folds" }, el("details", {}, summary, ...rows));
  }

  /** @type {(listing: Listing, isWanted: (finding: Listed) => boolean) => HTMLElement[]} */
  rows({ findings, version }, isWanted) {
    return findings.flatMap((finding, index) => {
      if (finding.lead !== null || !isWanted(finding)) return [];
      const tool = (/** @type {string} */ type, /** @type {string} */ label) => {
        const onclick = () => {
          this.tab.act({ type, finding: index, version });
          if (type === "fix") revealRepair();
        };
        return el("button", { class: "tool", onclick }, label);
      };
      const tools = [
        finding.mendable && tool("fix", "Fix"),
        finding.opens_in && tool("witness", `Open in ${finding.opens_in}`),
      ];
      const parts = findings.filter((other) => other.lead === index);
      const row = this.findings.row(finding, parts, null, tools.filter(Boolean));
      if (finding.figure) row.firstElementChild?.after(witnessFigure(finding.figure));
      return [row];
    });
  }
}
