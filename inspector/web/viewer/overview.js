// A strip for long texts: where the divergences are, and which part is in sight.

import { el, fill } from "./dom.js";

/** @import { Drawing } from "./drawing.js" */

const TICKS = 400;

export class Overview {
  /** @param {(offset: number, tolerance: number) => void} jump */
  constructor(jump) {
    this.size = 1;
    this.window = el("span", { class: "window" });
    this.element = el("div", {
      class: "overview",
      title: "The whole text. Click to go there.",
      onclick: (/** @type {MouseEvent} */ event) => {
        const { left, width } = this.element.getBoundingClientRect();
        jump(Math.round((Math.max(event.clientX - left, 0) / width) * this.size), (6 / width) * this.size);
      },
    });
  }

  /** @param {Drawing} drawing */
  show({ bytes, stops, divergences }) {
    this.size = Math.max(bytes.length, 1);
    const marked = new Uint8Array(TICKS + 1);
    const tick = (/** @type {number} */ offset) => Math.min(Math.floor((offset / this.size) * TICKS), TICKS - 1);
    for (const each of stops) marked.fill(1, tick(divergences.starts[each]), tick(divergences.ends[each]) + 1);
    const ticks = [];
    for (let from = marked.indexOf(1); from >= 0; ) {
      const to = marked.indexOf(0, from);
      ticks.push(stretched(el("span", { class: "tick" }), from / TICKS, to / TICKS));
      from = marked.indexOf(1, to);
    }
    fill(this.element, ...ticks, this.window);
  }

  /** @param {number[]} inSight */
  follow([start, end]) {
    stretched(this.window, start / this.size, end / this.size);
  }
}

/** @type {(element: HTMLElement, from: number, to: number) => HTMLElement} */
function stretched(element, from, to) {
  element.style.cssText = `left:${100 * from}%;width:${100 * (to - from)}%`;
  return element;
}
