// All that outlives a change of page: the socket, the history, and the server's last word on each part.
// ui/messages.py describes the requests, and ui/conversation.py the updates.

import { History } from "./history.js";
import { Socket } from "./socket.js";
import { spliceBetween } from "./splice.js";

/** @import { Box, Desk } from "./history.js" */
/** @typedef {{type: string} & Record<string, unknown>} Action */
/** @typedef {{page: string, ticket: string, address: string, limits: Record<string, number>}} Mount */

const UNKNOWN_TICKET = 1008;
const UNREADABLE = [1007, 1009];
/** @type {import("../viewer/drawing.js").View} */
export const PLAIN_VIEW = { mode: "lanes", labels: "text", escapes: false, token: null, divergence: null };

export class Tab {
  constructor() {
    this.history = new History();
    /** @type {Record<string, any>} */
    this.state = {};
    /** @type {Set<(update: Record<string, any>) => void>} Besides parts, an update may say `desk` or `is_refused`. */
    this.watchers = new Set();
    /** @type {Mount} */
    this.mount = { page: "", ticket: "", address: "", limits: {} };
    /** @type {() => object} What the page adds to each request. */
    this.senses = () => ({});
    /** @type {Map<number, Action>} Those that the server has yet to answer. They go again after a lost connection. */
    this.actions = new Map();
    /** @type {Record<string, string> | null} The texts that the server has, if it has the desk. */
    this.sent = null;
    this.number = 0;
    this.lastEdit = 0;
    this.isLost = false;
    /** @type {string | null} The page that shows a new step, until Streamlit has gone there. */
    this.destination = null;
    /** @type {string | null} That page once it is there, until the user acts. A late run can bring the old one back. */
    this.arrival = null;
    for (const type of ["click", "keydown", "popstate"]) {
      addEventListener(type, () => Object.assign(this, { arrival: null }), { capture: true });
    }
    this.socket = new Socket({
      opened: () => this.greet(),
      received: (update) => this.receive(update),
      closed: (code) => this.lose(code),
    });

    // A pasted link fires popstate at once. By its hashchange, an update could have stamped the entry as our own.
    addEventListener("popstate", ({ state }) => {
      if (state?.step) this.returnTo(state.step);
      else if (location.hash) this.act({ type: "open", address: location.href });
    });
    addEventListener("pagehide", () => this.history.store());
    addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
    document.addEventListener("visibilitychange", () => this.history.store());
    // An entry of the browser's history that names a step has been opened before, as after a reload.
    const step = history.state?.step;
    if (step) this.returnTo(step);
    this.act({ type: "open", address: step && this.history.ticket ? "" : location.href });
  }

  get desk() {
    return this.history.desk;
  }

  /** Whether the lanes are of something other than what was last entered. */
  get isBehind() {
    return this.state.is_behind || this.state.answered < this.lastEdit;
  }

  /**
   * Streamlit has drawn a page, perhaps for a new session.
   * @param {Mount} mount
   */
  attach(mount) {
    const isNew = mount.ticket !== this.mount.ticket;
    if (mount.page !== this.mount.page) {
      if (mount.page === this.destination) this.arrival = mount.page;
      this.destination = mount.page === this.arrival ? null : this.arrival;
    }
    this.mount = mount;
    if (isNew) this.socket.connect(`${mount.address.replace(/^http/, "ws")}live`);
    if (!isNew && !history.state?.step && !location.hash) this.stamp();
  }

  // Requests.

  greet() {
    this.sent = null;
    this.socket.send(JSON.stringify({ ticket: this.mount.ticket, earlier: this.history.ticket }));
    this.transmit(0);
    for (const [number, action] of this.actions) this.transmit(number, action);
    this.send();
  }

  /**
   * @param {Partial<Desk>} changes
   */
  edit(changes) {
    if (!this.desk) return;
    Object.assign(this.desk, changes, { isEdited: true });
    this.destination = null;
    this.forgetLink();
    this.send();
    this.lastEdit = this.number;
  }

  /** @param {Action} action */
  act(action) {
    this.actions.set(++this.number, action);
    this.transmit(this.number, action);
  }

  /** @param {Action} [action] One that need not outlive this connection. */
  send(action) {
    this.transmit(++this.number, action);
  }

  /**
   * @param {number} number
   * @param {Action} [action]
   */
  transmit(number, action) {
    if (!this.socket.isOpen) return;
    const { desk, sent, mount } = this;
    // Twice the limit in UTF-16 units is enough for the server to refuse a text.
    const boxes = Object.entries(desk?.texts ?? {}).map(([box, text]) => [
      box,
      text.slice(0, 2 * mount.limits.characters + 1),
    ]);
    const texts = Object.fromEntries(boxes);
    const changed = boxes.filter(([box, text]) => sent && sent[box] !== text);
    const message = JSON.stringify({
      number,
      action,
      page: mount.page,
      epoch: desk?.epoch ?? null,
      settings: desk?.settings,
      generation_prompt: desk?.generation_prompt,
      desk: desk && !sent ? { texts, sides: desk.sides, origin: desk.origin, replaces: desk.replaces } : null,
      splices: Object.fromEntries(changed.map(([box, text]) => [box, spliceBetween(sent?.[box] ?? "", text)])),
      ...this.senses(),
    });
    if (message.length <= mount.limits.message) {
      this.socket.send(message);
      this.sent = desk ? texts : null;
    } else {
      this.actions.delete(number);
      this.tell({ notice: "That is too large to send to the app. Paste a part of it." });
    }
  }

  // Updates.

  /** @param {Record<string, any>} update */
  receive(update) {
    this.history.ticket = this.mount.ticket;
    this.isLost = false;
    for (const number of this.actions.keys()) if (number <= update.answered) this.actions.delete(number);
    Object.assign(this.state, update);
    const isReplaced = update.step && update.step.epoch !== this.desk?.epoch;
    if (isReplaced) this.adopt(update.step);
    const { desk, state } = this;
    if (desk && state.setup?.epoch === desk.epoch) {
      const sides = state.setup.sides.map((/** @type {any} */ { spec, permit }) => ({ spec, permit }));
      Object.assign(desk, { sides, origin: state.origin, replaces: false });
    }
    if (!history.state?.step && !this.actions.size) this.stamp();
    this.tell({ ...update, desk: isReplaced });
    if (isReplaced) this.send();
  }

  /** @param {number} code */
  lose(code) {
    this.isLost = true;
    if (UNREADABLE.includes(code)) this.actions.clear();
    this.tell({ revision: 0, is_refused: code === UNKNOWN_TICKET });
  }

  /** @param {Record<string, any>} update */
  tell(update) {
    Object.assign(this.state, update);
    for (const watcher of this.watchers) watcher(update);
  }

  // The history.

  /**
   * The server has replaced the user's work, which becomes the step before.
   * @param {any} step
   */
  adopt({ epoch, label, page, view, texts, generation_prompt, settings }) {
    const before = this.desk;
    const views = structuredClone(before?.views ?? { compare: PLAIN_VIEW, chat: { ...PLAIN_VIEW } });
    const shown = page === "chat" ? "chat" : "compare";
    views[shown] = view ?? { ...views[shown], token: null, divergence: null };
    const rest = { sides: [], origin: null, replaces: false };
    this.history.add({ epoch, label: before ? label : null, texts, generation_prompt, settings, views, ...rest });
    this.sent = texts;
    this.arrival = null;
    this.destination = page && page !== this.mount.page ? page : null;
    // An entry with no step is the one that the link has just made. For another page, Streamlit makes one.
    if (!history.state?.step) this.stamp();
    else if (!this.destination) history.pushState({ step: this.desk?.id }, "", location.pathname);
  }

  /**
   * The user is about to discard something, so keep the desk as it is now.
   * @param {string} label
   */
  checkpoint(label) {
    if (!this.desk) return;
    this.history.add({ ...this.desk, label, views: { ...this.desk.views } });
    history.pushState({ step: this.desk.id }, "", location.pathname);
    this.tell({});
  }

  /** @param {number} direction -1 undoes, and 1 redoes. */
  step(direction) {
    this.goTo(this.history.at + direction);
    history.replaceState({ step: this.desk?.id }, "", location.pathname);
  }

  /** @param {string} id */
  returnTo(id) {
    this.goTo(this.history.steps.findIndex((step) => step.id === id));
  }

  /** @param {number} at */
  goTo(at) {
    if (!this.history.goTo(at)) return;
    this.sent = this.destination = null;
    this.tell({ desk: true });
    this.send();
    this.lastEdit = this.number;
  }

  stamp() {
    if (this.desk) history.replaceState({ step: this.desk.id }, "");
  }

  /** The address must not go on showing a link to what is no longer here. */
  forgetLink() {
    if (location.hash) history.replaceState(history.state, "", location.pathname);
  }
}
