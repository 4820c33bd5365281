// The aligned view. Only the rows in sight are in the document.

import { BaseView } from "./base-view.js";
import { roleLabel } from "./chat-marks.js";
import { gapChip, labelOf, runNodes, runsOf, tokenChip } from "./chips.js";
import { el, fill, firstWhere, grouped } from "./dom.js";
import { gapLabel, Layout } from "./layout.js";

/** @import { View } from "./drawing.js" */

const LANE_HEIGHT = 26;
const ROW_MARGIN = 16;
const NARROWEST_CHARACTER = 8;

export class LanesView extends BaseView {
  /** @type {(width: number, height: number, lanes: number) => number} The most characters that fit on a screen. */
  static room(width, height, lanes) {
    return ((Math.ceil(height / ((lanes + 1) * LANE_HEIGHT + ROW_MARGIN)) + 1) * width) / NARROWEST_CHARACTER;
  }

  /** @param {ConstructorParameters<typeof BaseView>} parts */
  constructor(...parts) {
    super(...parts);
    const { port, drawing, labels } = this;
    this.layout = new Layout(drawing, labels);
    this.promptEnd = drawing.promptEnd === null ? null : this.layout.xOf(drawing.promptEnd);
    this.gutter = port.clientWidth < 620 ? 108 : 150;
    this.edges = this.layout.rows(Math.max(port.clientWidth - this.gutter - 12, 120));
    this.spoken = this.layout.tracks.find((track) => track.lane.turns.length);
    this.rowHeight = (drawing.lanes.length + (this.spoken ? 2 : 1)) * LANE_HEIGHT + ROW_MARGIN;
    /** @type {Map<number, Element>} */
    this.drawn = new Map();
    const height = (this.edges.length - 1) * this.rowHeight;
    // A key press changes few rows. Those that stay as they were need not be laid out and painted again.
    this.element = port.querySelector(".lanes") ?? el("div", { class: "lanes" });
    this.element.setAttribute("style", `height:${height}px;--gutter:${this.gutter}px`);
    this.earlier = new Set(this.element.children);
  }

  /** @param {number} spare Rows beyond those in sight: they smooth scrolling, but would slow typing. */
  draw(spare = 1) {
    const { scrollTop, clientHeight } = this.port;
    const first = Math.max(Math.floor(scrollTop / this.rowHeight) - spare, 0);
    const last = Math.min(Math.ceil((scrollTop + clientHeight) / this.rowHeight) + spare, this.edges.length - 1);
    for (const [row, element] of this.drawn) {
      if (row >= first && row < last) continue;
      element.remove();
      this.drawn.delete(row);
    }
    for (let row = last - 1; row >= first; row--) {
      if (this.drawn.has(row)) continue;
      const built = this.row(row);
      const same = [...this.earlier].find((each) => each.isEqualNode(built));
      if (same) this.earlier.delete(same);
      // In text order, for screen readers.
      this.drawn.set(row, same ?? this.element.insertBefore(built, this.drawn.get(row + 1) ?? null));
    }
    for (const stale of this.earlier) stale.remove();
    this.earlier.clear();
    this.onDrawn();
  }

  /** The bytes in sight. */
  get inSight() {
    const { scrollTop, clientHeight } = this.port;
    const rows = [Math.floor(scrollTop / this.rowHeight), Math.ceil((scrollTop + clientHeight) / this.rowHeight)];
    const edges = rows.map((row) => this.edges[Math.min(row, this.edges.length - 1)]);
    return edges.map((x) => this.layout.marks.offset[this.layout.markAt(x)]);
  }

  /**
   * Scroll to a byte offset, or more exactly to a token there, unless it is in sight.
   * @param {number} offset
   * @param {View["token"]} token
   */
  reveal(offset, token = null) {
    const track = this.layout.tracks.find((each) => each.lane.side === token?.[0]);
    const top = track && token ? this.topAt(track.left[track.itemOfToken[token[1]]]) : this.topOf(offset);
    const spare = this.port.clientHeight - this.rowHeight;
    if (top < this.port.scrollTop || top > this.port.scrollTop + spare) {
      this.port.scrollTop = top - (spare > this.rowHeight ? this.rowHeight : 0);
    }
    this.draw(0);
  }

  /**
   * How far down the row with a byte offset is.
   * @param {number} offset
   */
  topOf(offset) {
    return this.topAt(this.layout.xAt(offset));
  }

  /** @param {number} x */
  topAt(x) {
    return Math.max(firstWhere(this.edges.length - 1, (row) => this.edges[row] > x) - 1, 0) * this.rowHeight;
  }

  /** @param {number} row */
  row(row) {
    const [left, right] = [this.edges[row], this.edges[row + 1]];
    /** @type {(element: HTMLElement, from: number, to: number) => HTMLElement} */
    const placed = (element, from, to) => {
      const start = Math.max(from, left);
      element.style.cssText = `left:${start - left}px;width:${Math.min(to, right) - start}px`;
      return element;
    };
    /** @type {Map<number, [number, number]>} The reach of each divergence in this row. */
    const bands = new Map();
    const lanes = this.layout.tracks.map((track) => {
      const chips = [];
      for (let item = track.itemAt(left); item < track.length && track.left[item] < right; item++) {
        const chip = this.chip(track, item, left, right);
        chips.push(placed(chip, track.left[item], track.right[item]));
        if (!chip.dataset.divergence) continue;
        const [from, to] = bands.get(Number(chip.dataset.divergence)) ?? [Infinity, 0];
        bands.set(Number(chip.dataset.divergence), [Math.min(from, track.left[item]), Math.max(to, track.right[item])]);
      }
      return this.line(this.heading(track.lane.side), chips);
    });
    const frames = [...bands].map(([divergence, reach]) => {
      const style = this.drawing.standsOut(divergence) ? "band strong" : "band";
      return placed(el("span", { class: style, "data-band": divergence }), ...reach);
    });
    const offset = this.layout.marks.offset[this.layout.markAt(left)];
    const source = [...this.sourceCells(left, right)].map((cell) => placed(...cell));
    const element = el("div", { class: "row", style: `top:${row * this.rowHeight}px;height:${this.rowHeight}px` });
    const roles =
      this.spoken &&
      this.line(
        ["role"],
        [...this.roleCells(this.spoken, left, right)].map((cell) => placed(...cell)),
      );
    fill(
      element,
      el("div", { class: "bands" }, ...frames),
      roles,
      this.line([`byte ${grouped(this.drawing.base + offset)}`], source),
      ...lanes,
    );
    if (this.promptEnd !== null && (this.promptEnd > left || !row) && this.promptEnd <= right) {
      const style = `left:${this.gutter + this.promptEnd - left}px`;
      element.append(el("span", { class: "join", role: "img", "aria-label": "The prompt ends here", style }));
    }
    return element;
  }

  /**
   * @param {(Node | string)[]} name
   * @param {HTMLElement[]} cells
   */
  line(name, cells) {
    return el(
      "div",
      { class: "line" },
      el("div", { class: "gutter" }, ...name),
      el("div", { class: "cells" }, ...cells),
    );
  }

  /**
   * @param {import("./layout.js").Track} track
   * @param {number} item
   * @param {number} left The row's edges. A gap can go on over several rows, and each shows its own part.
   * @param {number} right
   */
  chip(track, item, left, right) {
    if (track.tokens[item] < 0) {
      const [start, end] = [track.from[item] >> 1, track.to[item] >> 1];
      const [from, to] = [left, right].map((x) => this.layout.marks.offset[this.layout.markAt(x)]);
      const part = this.drawing.widened(Math.max(start, from), to > Math.max(start, from) ? Math.min(end, to) : end);
      const isWhole = track.left[item] >= left && track.right[item] <= right;
      return gapChip(start, end, isWhole ? gapLabel(this.drawing, start, end) : gapLabel(this.drawing, ...part));
    }
    const token = track.lane.token(track.tokens[item]);
    return tokenChip(this.drawing, track.lane, token, labelOf(token, this.labels));
  }

  /**
   * Each message's role, over its own text.
   * @param {import("./layout.js").Track} track
   * @param {number} left
   * @param {number} right
   * @returns {Generator<[HTMLElement, number, number]>}
   */
  *roleCells(track, left, right) {
    for (const [role, first, end] of track.lane.turns) {
      const [from, to] = [track.left[track.itemOfToken[first]], track.right[track.itemOfToken[end - 1]]];
      if (to > left && from < right) yield [roleLabel(role), from, to];
    }
  }

  /**
   * The text above the lanes, in whole graphemes.
   * @param {number} left
   * @param {number} right
   * @returns {Generator<[HTMLElement, number, number]>}
   */
  *sourceCells(left, right) {
    const { x, offset } = this.layout.marks;
    let from = this.layout.markAt(left);
    for (let to = from + 1; to < x.length && x[from] < right; to++) {
      if (x[to] < right && !this.drawing.startsGrapheme(offset[to])) continue;
      const [start, end] = this.drawing.widened(offset[from], offset[to]);
      const text = this.drawing.slice(start, Math.min(end, start + 400));
      // Joiners and variation selectors stay in, so that an emoji is whole here.
      const isEmoji = /^\P{Cc}*\p{Extended_Pictographic}\P{Cc}*$/u.test(text);
      const label = isEmoji ? [text] : runNodes(runsOf(this.drawing.bytes.subarray(start, end), 200));
      if (end > start)
        yield [el("span", { class: "source", "data-start": start, "data-end": end }, ...label), x[from], x[to]];
      from = to;
    }
  }
}
