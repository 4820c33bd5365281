// Where the aligned lanes put things. All lanes lie on one long ruler, which is then cut into rows.
//
// A boundary gets one x: the furthest that any token ending there needs. Tokens that cover no text need room too,
// so byte offset p has two keys, 2p before them and 2p + 1 after.

import { labelOf, runsOf } from "./chips.js";
import { firstWhere } from "./dom.js";

/** @import { Drawing, Lane, View } from "./drawing.js" */
/** @import { Run } from "./chips.js" */

// These follow .chip, .hex and .code in viewer.css.
const CHIP_FONT = '13px ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace';
const CHIP_PADDING = 10;
const SMALL_RUN_SCALE = 10.5 / 13;
const SMALL_RUN_PADDING = 4;
const LEAST_STEP = 4;
const LONGEST_GAP = 24;

const measurer = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d"));
measurer.font = CHIP_FONT;
/** @type {Map<string, number>} */
const measured = new Map();

/**
 * @param {string} key
 * @param {() => Run[]} label
 */
function widthOf(key, label) {
  let width = measured.get(key);
  if (width === undefined) {
    width = CHIP_PADDING;
    for (const [text, style] of label()) {
      const full = measurer.measureText(text).width;
      width += style === "hex" || style === "code" ? full * SMALL_RUN_SCALE + SMALL_RUN_PADDING : full;
    }
    if (measured.size > 200_000) measured.clear();
    width = Math.ceil(width);
    measured.set(key, width);
  }
  return width;
}

/**
 * @param {Drawing} drawing
 * @param {number} start
 * @param {number} end
 */
export function gapLabel(drawing, start, end) {
  return runsOf(drawing.bytes.subarray(start, end), LONGEST_GAP);
}

/** A lane's tokens and the gaps between them, as items on the ruler. */
export class Track {
  /**
   * @param {Drawing} drawing
   * @param {Lane} lane
   * @param {View["labels"]} labels
   */
  constructor(drawing, lane, labels) {
    const room = 2 * lane.length + 1;
    this.lane = lane;
    this.length = 0;
    /** The token's index, or -1 for a gap. */
    this.tokens = new Int32Array(room);
    this.itemOfToken = new Int32Array(lane.length);
    this.from = new Int32Array(room);
    this.to = new Int32Array(room);
    this.left = new Float64Array(room);
    /** Holds the item's least width until the sweep places it. */
    this.right = new Float64Array(room);
    // The sweep's state: the items that it is placing, and their left edge.
    this.first = 0;
    this.last = 0;
    this.x = 0;

    const widths = tokenWidths(lane, labels);
    /** @type {(start: number, end: number) => void} */
    const addGap = (start, end) => {
      const key = drawing.bytes.subarray(start, Math.min(end, start + 4 * LONGEST_GAP + 4)).join();
      this.add(
        -1,
        start,
        end,
        widthOf(key, () => gapLabel(drawing, start, end)),
      );
    };
    let covered = 0;
    for (let index = 0; index < lane.length; index++) {
      if (lane.starts[index] > covered) addGap(covered, lane.starts[index]);
      this.itemOfToken[index] = this.length;
      this.add(index, lane.starts[index], lane.ends[index], widths(index));
      covered = lane.ends[index];
    }
    if (covered < drawing.bytes.length) addGap(covered, drawing.bytes.length);
    this.advance();
  }

  /** @type {(token: number, start: number, end: number, width: number) => void} */
  add(token, start, end, width) {
    const item = this.length++;
    this.tokens[item] = token;
    this.from[item] = start === end ? 2 * start : 2 * start + 1;
    this.to[item] = start === end ? 2 * end + 1 : 2 * end;
    this.right[item] = width;
  }

  /** Take the next item, with any that share its bytes. */
  advance() {
    this.first = this.last;
    if (this.last < this.length) this.last++;
    while (this.last < this.length && this.from[this.last] < this.to[this.last - 1]) this.last++;
  }

  get endKey() {
    return this.first < this.length ? this.to[this.last - 1] : Infinity;
  }

  get needed() {
    let width = 0;
    for (let item = this.first; item < this.last; item++) width += this.right[item];
    return width;
  }

  /** @param {number} edge */
  placeUpTo(edge) {
    const stretch = (edge - this.x) / this.needed;
    for (let item = this.first; item < this.last; item++) {
      this.left[item] = this.x;
      this.x = this.right[item] = item === this.last - 1 ? edge : this.x + this.right[item] * stretch;
    }
    this.advance();
  }

  /**
   * The first item that reaches past x.
   * @param {number} x
   */
  itemAt(x) {
    return firstWhere(this.length, (item) => this.right[item] > x);
  }
}

/**
 * A token is never narrower than its text, so that the source row fits whatever the labels are.
 * @param {Lane} lane
 * @param {View["labels"]} labels
 * @returns {(index: number) => number}
 */
function tokenWidths(lane, labels) {
  /** @type {Map<number, number>} */
  const known = new Map();
  return (index) => {
    const [code, flags] = [lane.codes[index], lane.flags[index]];
    const digits = labels === "offsets" ? `${lane.base + lane.starts[index]}${lane.base + lane.ends[index]}`.length : 0;
    const slot = (code * 64 + flags) * 32 + digits;
    const target = lane.targets[index];
    let width = target ? undefined : known.get(slot);
    if (width === undefined) {
      const [id, , bytes] = lane.entries[code];
      const key = `${flags} ${digits} ${id} ${bytes} ${target}`;
      const as = (/** @type {View["labels"]} */ how) => widthOf(`${how} ${key}`, () => labelOf(lane.token(index), how));
      width = Math.max(as("text"), as(labels));
      if (!target) known.set(slot, width);
    }
    return width;
  };
}

export class Layout {
  /**
   * @param {Drawing} drawing
   * @param {View["labels"]} labels
   */
  constructor(drawing, labels) {
    this.drawing = drawing;
    this.tracks = drawing.lanes.map((lane) => new Track(drawing, lane, labels));
    /** The places that no token crosses, as x and as byte offset. */
    this.marks = { x: [0], offset: [0] };
    for (let x = 0; ; ) {
      let key = Infinity;
      for (const track of this.tracks) key = Math.min(key, track.endKey);
      if (key === Infinity) break;
      x += LEAST_STEP;
      for (const track of this.tracks) if (track.endKey === key) x = Math.max(x, track.x + track.needed);
      let isClear = true;
      for (const track of this.tracks) {
        if (track.endKey === key) track.placeUpTo(x);
        else if (track.from[track.first] === key) track.x = x;
        else if (track.first < track.length && track.tokens[track.first] >= 0) isClear = false;
      }
      if (isClear) {
        this.marks.x.push(x);
        this.marks.offset.push(key >> 1);
      }
    }
  }

  /**
   * The last mark at or before x.
   * @param {number} x
   */
  markAt(x) {
    return firstWhere(this.marks.x.length, (mark) => this.marks.x[mark] > x) - 1;
  }

  /**
   * The x of the last mark at or before a byte offset.
   * @param {number} offset
   */
  xAt(offset) {
    return this.marks.x[firstWhere(this.marks.x.length, (mark) => this.marks.offset[mark] > offset) - 1];
  }

  /**
   * The x of a byte offset. Where a token crosses it, that is its place in the text above, which is centred.
   * @param {number} offset
   */
  xOf(offset) {
    const { x, offset: offsets } = this.marks;
    const next = firstWhere(x.length - 1, (mark) => offsets[mark] >= offset);
    if (!next || offsets[next] <= offset) return x[next];
    const [before, after] = [
      [offsets[next - 1], offset],
      [offset, offsets[next]],
    ].map(([start, end]) => {
      const bytes = this.drawing.bytes.subarray(start, Math.min(end, start + 200));
      return widthOf(`around ${bytes.join()}`, () => runsOf(bytes, Infinity));
    });
    return Math.min(Math.max((x[next - 1] + x[next] + before - after) / 2, x[next - 1]), x[next]);
  }

  /**
   * The x of each row's start, and of the end.
   * @param {number} width
   */
  rows(width) {
    const total = this.marks.x.at(-1) ?? 0;
    const top = this.drawing.window?.top ?? 0;
    const edges = [top && this.xAt(top)];
    for (let [left] = edges; left < total; edges.push(left)) {
      left = total - left <= width ? total : this.rowEnd(left + width / 2, left + width);
    }
    return edges;
  }

  /**
   * Wrap between graphemes where all lanes agree, else at any token's edge, else through a token.
   * @param {number} least
   * @param {number} most
   */
  rowEnd(least, most) {
    for (let mark = this.markAt(most); this.marks.x[mark] > least; mark--) {
      if (this.drawing.startsGrapheme(this.marks.offset[mark])) return this.marks.x[mark];
    }
    const edge = Math.max(...this.tracks.map((track) => track.right[track.itemAt(most) - 1] ?? 0));
    return edge > least ? edge : most;
  }
}
