// The small parts of a long run's result: its progress, and its link.

import { plainly } from "../viewer/chips.js";
import { el, fill } from "../viewer/dom.js";
import { Component } from "./component.js";
import { LinkButton } from "./link-button.js";

export class RunProgress extends Component {
  /** @param {ConstructorParameters<typeof Component>} parts */
  constructor(...parts) {
    super(...parts);
    this.bar = el("progress", { max: 1, value: 0, "aria-label": "Progress" });
    this.status = el("span", { class: "muted" });
    const stopper = el("button", { onclick: () => this.tab.act({ type: "stop", run: this.data.run }) }, "Stop");
    fill(this.root, el("div", { class: "run-progress" }, this.bar, stopper, this.status));
  }

  follow() {
    const run = this.tab.state.runs?.[this.data.run];
    if (!run) return;
    this.bar.value = run.share;
    fill(this.status, ...plainly(run.status));
  }
}

export class RunLink extends Component {
  /** @param {ConstructorParameters<typeof Component>} parts */
  constructor(...parts) {
    super(...parts);
    this.link = new LinkButton(this.tab);
    this.root.classList.add("run-link");
    fill(this.root, ...this.link.elements);
  }

  /** @param {Record<string, any>} update */
  follow(update) {
    this.link.follow(update);
  }
}
