// What the Compare and Chat pages' components share.

import { el } from "../viewer/dom.js";
import { Viewer } from "../viewer/viewer.js";
import { Channel } from "./channel.js";
import { Inquiry } from "./inquiry.js";
import { LinkButton } from "./link-button.js";

export class Component {
  /** @param {HTMLElement | ShadowRoot} parent */
  constructor(parent) {
    /** @type {any} The server's last answer. */
    this.data = null;
    /** @type {import("../viewer/drawing.js").View} */
    this.view = { mode: "lanes", labels: "text", escapes: false, token: null, divergence: null };
    /** @type {number | null} */
    this.epoch = null;
    /** @type {number | null} */
    this.version = null;
    this.channel = new Channel(() => this.snapshot());
    this.link = new LinkButton(() => this.channel.send({ type: "link", address: location.origin + location.pathname }));
    this.host = el("div", { class: "viewer" });
    this.viewer = new Viewer(this.host, this.view, this.link.elements);
    this.inquiry = new Inquiry(this.viewer, (action) => this.channel.send(action));
    this.root = parent.appendChild(el("div", { class: "inspector" }));

    this.listeners = new AbortController();
    const { signal } = this.listeners;
    addEventListener("keydown", (event) => this.viewer.shortcut(event), { signal, capture: true });
    // Streamlit can't see that the focus is in a text box here, and would take R and C for its own shortcuts.
    for (const type of ["keydown", "keyup"]) this.root.addEventListener(type, (event) => event.stopPropagation());
  }

  /** @returns {Record<string, unknown>} What each request tells the server. */
  snapshot() {
    const { epoch, version, view } = this;
    return {
      workspace: this.data.workspace,
      epoch,
      version,
      view,
      explained: this.inquiry.version,
      selected: this.viewer.span,
    };
  }

  /** The address must not go on showing a link to what is no longer here. */
  forgetLink() {
    if (location.hash) history.replaceState(history.state, "", location.pathname);
  }

  close() {
    this.listeners.abort();
    this.viewer.resizes.disconnect();
    this.channel.stop();
  }
}
