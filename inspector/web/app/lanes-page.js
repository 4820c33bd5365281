// What Compare and Chat share: the lanes, with their findings and their link.

import { plainly } from "../viewer/chips.js";
import { el, fill } from "../viewer/dom.js";
import { Viewer } from "../viewer/viewer.js";
import { Inquiry } from "./inquiry.js";
import { LinkButton } from "./link-button.js";
import { SidesPage } from "./sides-page.js";
import { PLAIN_VIEW } from "./tab.js";

export class LanesPage extends SidesPage {
  /** @param {ConstructorParameters<typeof SidesPage>} parts */
  constructor(...parts) {
    super(...parts);
    this.view = { ...PLAIN_VIEW };
    this.link = new LinkButton(this.tab, this.view);
    this.problem = el("p", { id: "problem", class: "problem", role: "alert", hidden: true });
    this.host = el("div", { class: "viewer" });
    this.viewer = new Viewer(this.host, this.view, this.link.elements);
    this.inquiry = new Inquiry(this.viewer, this.tab);
    const { signal } = this.listeners;
    addEventListener("keydown", (event) => this.viewer.shortcut(event), { signal, capture: true });
  }

  senses() {
    const { drawing, span } = this.viewer;
    const sight = this.viewer.sight(this.tab.state.setup?.sides.length ?? 1);
    return { sight, selected: span && drawing?.version ? [drawing.version, ...span] : null };
  }

  /** @param {import("./tab.js").Action} action */
  changeSides(action) {
    this.viewer.select(null);
    super.changeSides(action);
  }

  /** @param {import("./history.js").Desk} _desk */
  write(_desk) {}

  /** @returns {string | null} What is wrong with the editor's contents, though the server accepts them. */
  get warning() {
    return null;
  }

  /** @param {Record<string, any>} update */
  follow(update) {
    super.follow(update); // before the viewer, which makes the browser lay the page out
    const { tab, viewer } = this;
    const { desk, state } = tab;
    if (update.desk && desk) {
      viewer.adopt(desk.views[this.data.page]);
      desk.views[this.data.page] = this.view;
      this.write(desk);
    }
    const isForHere = state.page === this.data.page && !tab.destination && state.setup?.epoch === desk?.epoch;
    if (isForHere && update.drawing) {
      this.link.hide();
      viewer.show(update.drawing);
      this.inquiry.forget();
      const isComplete = viewer.drawing?.sides.every((side) => side.status !== "pending");
      if (!update.drawing.replay && !update.drawing.window && isComplete) {
        tab.forgetLink();
      }
    }
    if (isForHere) this.inquiry.follow(update);
    this.link.follow(update);
    this.showState();
  }

  showState() {
    const { tab, host } = this;
    const problem = tab.state.page === this.data.page ? tab.state.problem : null;
    const message = problem ?? this.warning ?? "";
    this.problem.hidden = !message;
    if (this.problem.title !== message) fill(this.problem, ...plainly(message));
    this.problem.title = message;
    const isStale = Boolean(problem) || tab.isLost;
    host.classList.toggle("stale", isStale);
    this.viewer.outcome.ariaBusy = String(tab.isBehind);
    document.body.classList.toggle("has-stale-tables", isStale || Boolean(this.viewer.drawing?.window));
  }

  close() {
    this.viewer.resizes.disconnect();
    super.close();
  }
}
