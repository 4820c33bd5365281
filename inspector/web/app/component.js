// What every component shares: an element in Streamlit's page, and the tab's updates for as long as it is there.

import { el } from "../viewer/dom.js";

export class Component {
  /**
   * @param {HTMLElement | ShadowRoot} parent
   * @param {import("./tab.js").Tab} tab
   */
  constructor(parent, tab) {
    this.tab = tab;
    /** @type {any} What Streamlit mounted it with. */
    this.data = null;
    /** @type {(page: string | null) => void} Has Streamlit run this page again, or another. */
    this.rerun = () => {};
    this.root = parent.appendChild(el("div", { class: "inspector" }));
    this.listeners = new AbortController();
    /** @type {(update: Record<string, any>) => void} */
    const watcher = (update) => this.follow(update);
    tab.watchers.add(watcher);
    this.listeners.signal.onabort = () => tab.watchers.delete(watcher);
    // Streamlit can't see that the focus is in a text box here, and would take R and C for its own shortcuts.
    for (const type of ["keydown", "keyup"]) this.root.addEventListener(type, (event) => event.stopPropagation());
  }

  /** @param {any} data */
  mount(data) {
    this.data = data;
    this.follow({});
  }

  /** @param {Record<string, any>} _update The parts that have changed. */
  follow(_update) {}

  close() {
    this.listeners.abort();
  }
}
