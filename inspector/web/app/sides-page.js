// The top of every page: the sides, what the app has to say, and Undo and Redo.

import { plainly } from "../viewer/chips.js";
import { el, fill, letter } from "../viewer/dom.js";
import { Component } from "./component.js";
import { closeDrawer, enterMenu, isIdle } from "./frame.js";
import { Picker } from "./picker.js";
import { returnToPlace } from "./scrolling.js";

const LOOK_MS = 30;
const ASK_AGAIN_MS = 500;
const LOST =
  "The connection to the app is lost, so what is shown may not follow what you enter. " +
  "All of that is kept, and is sent as soon as the app answers again.";

export class SidesPage extends Component {
  /** @param {ConstructorParameters<typeof Component>} parts */
  constructor(...parts) {
    super(...parts);
    this.asked = { wish: "", at: 0 };
    this.picker = new Picker((action) => this.changeSides(action));
    this.lost = el("p", { class: "lost", role: "alert", hidden: true }, LOST);
    this.notice = el("p", { class: "notice", role: "alert", hidden: true });
    this.stepLabel = el("span", { role: "status" });
    this.steppers = [-1, 1].map((direction) =>
      el("button", { onclick: () => this.tab.step(direction) }, direction < 0 ? "Undo" : "Redo"),
    );
    this.undo = el("span", { class: "undo", hidden: true }, this.stepLabel, ...this.steppers);
    fill(this.root, this.lost, this.notice, this.picker.element, this.undo);

    const { signal } = this.listeners;
    addEventListener("keydown", enterMenu, { signal, capture: true });
    addEventListener("click", closeDrawer, { signal, capture: true });
    const timer = setInterval(() => this.askForRun(), LOOK_MS);
    signal.addEventListener("abort", () => clearInterval(timer));
  }

  /** @param {any} data */
  mount(data) {
    const { tab } = this;
    const isFirst = !this.data;
    this.data = data;
    this.root.dataset.page = data.page;
    tab.senses = () => this.senses();
    tab.attach(data);
    this.follow(isFirst ? { desk: true, setup: tab.state.setup, notice: tab.state.notice } : {});
    if (!isFirst) return;
    tab.send({ type: "show" });
    returnToPlace(data.page, this.listeners.signal);
  }

  /** @returns {object} What this page adds to each request. */
  senses() {
    return {};
  }

  /** @param {import("./tab.js").Action} action */
  changeSides(action) {
    const { tab } = this;
    const side = letter(tab.state.setup.sides.findIndex((/** @type {any} */ { key }) => key === action.side));
    if (action.type === "remove") tab.checkpoint(`${side} was removed.`);
    if (action.type === "edit") tab.checkpoint(`${side} was edited.`);
    tab.act(action);
    tab.edit({});
  }

  /** @param {Record<string, any>} update */
  follow(update) {
    const { history, isLost } = this.tab;
    if (update.setup) this.picker.show({ ...this.data, sides: update.setup.sides });
    if ("notice" in update) {
      this.notice.hidden = !update.notice;
      fill(this.notice, ...plainly(update.notice ?? ""));
      if (update.notice) this.notice.scrollIntoView({ block: "nearest" });
    }
    this.lost.hidden = !isLost;
    this.undo.hidden = history.steps.length < 2;
    const label = history.desk?.isEdited ? "" : (history.desk?.label ?? "");
    if (this.stepLabel.textContent !== label) this.stepLabel.textContent = label;
    // A button that is really disabled loses the focus.
    this.steppers[0].ariaDisabled = String(history.at <= 0);
    this.steppers[1].ariaDisabled = String(history.at === history.steps.length - 1);
    if (update.is_refused) this.rerun(null);
    else this.askForRun();
  }

  /**
   * Have Streamlit draw the right page at the latest revision. A request that cut into a run could lose a click's
   * callback, so it waits for that. Streamlit may drop one that crosses a user's, so it is made again.
   */
  askForRun() {
    const { destination, state } = this.tab;
    if (!(destination || state.revision > this.data?.revision) || !isIdle()) return;
    const asked = { wish: `${destination} ${state.revision}`, at: performance.now() };
    if (asked.wish === this.asked.wish && asked.at - this.asked.at < ASK_AGAIN_MS) return;
    this.asked = asked;
    this.rerun(destination);
  }
}
