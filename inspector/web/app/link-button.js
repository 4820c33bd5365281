// Copy link, with a box to copy from where there is no clipboard.

import { el, fill } from "../viewer/dom.js";

export class LinkButton {
  /** @param {() => void} onclick */
  constructor(onclick) {
    this.button = el("button", { class: "primary", onclick }, "Copy link");
    this.box = el("input", { type: "text", readonly: true, "aria-label": "Link", hidden: true });
    this.elements = [this.button, this.box];
  }

  /** @param {string} link */
  async copy(link) {
    history.replaceState(history.state, "", location.pathname + link.slice(link.indexOf("#")));
    try {
      await navigator.clipboard.writeText(link);
      this.button.textContent = "Copied ✓";
      setTimeout(() => fill(this.button, "Copy link"), 1500);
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
