// What the two views share.

import { plainly } from "./chips.js";
import { badge, el } from "./dom.js";
import { distinctions } from "./names.js";

/** @import { Drawing, View } from "./drawing.js" */

export class BaseView {
  /**
   * @param {HTMLElement} port The element that scrolls.
   * @param {Drawing} drawing
   * @param {View["labels"]} labels
   * @param {() => void} onDrawn
   */
  constructor(port, drawing, labels, onDrawn) {
    this.port = port;
    this.drawing = drawing;
    this.labels = labels;
    this.onDrawn = onDrawn;
    this.names = distinctions(drawing.sides).map((distinction, side) => distinction || drawing.sides[side].name);
  }

  /** @param {number} side */
  heading(side) {
    return [badge(side), el("span", {}, ...plainly(this.names[side].slice(0, 60)))];
  }
}
