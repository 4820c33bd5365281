// Copy link, with a box to copy from where there is no clipboard.

import { el, fill } from "../viewer/dom.js";

const LABEL = "Copy link";

export class LinkButton {
  /**
   * @param {import("./tab.js").Tab} tab
   * @param {import("../viewer/drawing.js").View} [view] With one, the link is to this page as it is shown.
   */
  constructor(tab, view) {
    this.tab = tab;
    this.isOfThisPage = Boolean(view);
    this.isWaiting = false;
    const onclick = () => {
      this.isWaiting = true;
      fill(this.button, el("span", { class: "spinner" }), LABEL);
      tab.act({ type: "link", address: tab.mount.address, view });
    };
    this.button = el("button", { class: "primary", onclick }, LABEL);
    this.box = el("input", { type: "text", readonly: true, "aria-label": "Link", hidden: true });
    this.elements = [this.button, this.box];
  }

  /** @param {Record<string, any>} update */
  follow(update) {
    if (!this.isWaiting || !("link" in update || this.tab.isLost)) return;
    this.isWaiting = false;
    fill(this.button, LABEL);
    if (update.link) this.copy(update.link);
  }

  /** @param {string} link */
  async copy(link) {
    if (this.isOfThisPage) history.replaceState(history.state, "", location.pathname + link.slice(link.indexOf("#")));
    try {
      await navigator.clipboard.writeText(link);
      this.button.textContent = "Copied ✓";
      setTimeout(() => this.isWaiting || fill(this.button, LABEL), 1500);
    } catch {
      // Plain HTTP has no clipboard, so the user copies it.
      Object.assign(this.box, { hidden: false, value: link });
      this.box.select();
    }
  }

  hide() {
    this.box.hidden = true;
  }
}
