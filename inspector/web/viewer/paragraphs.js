// Each side as running text, where the browser joins letters and lays out right-to-left scripts.
// A long text is cut into blocks, and only the blocks in sight are filled.

import { BaseView } from "./base-view.js";
import { roleLabel } from "./chat-marks.js";
import { gapChip, labelOf, runsOf, tokenChip } from "./chips.js";
import { el, fill, firstWhere } from "./dom.js";

/** @import { Drawing, Lane, Token, View } from "./drawing.js" */

const BLOCK_BYTES = 900;
const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]/;

export class ParagraphsView extends BaseView {
  /** The most characters that fit on a screen, from the start of its first block. */
  static room() {
    return 3 * BLOCK_BYTES;
  }

  /** @param {ConstructorParameters<typeof BaseView>} parts */
  constructor(...parts) {
    super(...parts);
    const { drawing } = this;
    this.edges = blockEdges(drawing);
    this.blocks = this.edges.slice(1).map(() => el("div", { class: "block" }));
    /** @type {Set<number>} */
    this.filled = new Set();
    this.element = el("div", { class: "paragraphs" }, ...this.blocks);
  }

  get firstInSight() {
    const reaches = (/** @type {HTMLElement} */ block) => block.offsetTop + block.offsetHeight > this.port.scrollTop;
    return Math.min(
      firstWhere(this.blocks.length, (index) => reaches(this.blocks[index])),
      this.blocks.length - 1,
    );
  }

  draw() {
    const first = this.firstInSight;
    let last = first;
    // A block's true height is known only once it is filled.
    const bottom = this.port.scrollTop + this.port.clientHeight + 100;
    while (last < this.blocks.length && (last === first || this.blocks[last].offsetTop < bottom))
      this.fillBlock(last++);
    for (const index of this.filled) {
      if (index >= first - 1 && index <= last) continue;
      this.blocks[index].style.height = `${this.blocks[index].offsetHeight}px`;
      fill(this.blocks[index]);
      this.filled.delete(index);
    }
    this.onDrawn();
  }

  /** The bytes in sight. */
  get inSight() {
    const first = this.firstInSight;
    return [this.edges[first], this.edges[first + 1]];
  }

  /**
   * Scroll to a byte offset, or more exactly to a token there, unless it is in sight.
   * @param {number} offset
   * @param {View["token"]} token
   */
  reveal(offset, token = null) {
    const index = this.blockAt(offset);
    const chips = [...this.blocks[index].querySelectorAll("span")].filter((chip) => chip.dataset.start);
    const chip =
      chips.find(({ dataset }) => token && Number(dataset.side) === token[0] && Number(dataset.index) === token[1]) ??
      chips.find(({ dataset }) => Number(dataset.end) > offset) ??
      chips.at(-1);
    const top = (chip ?? this.blocks[index]).getBoundingClientRect().top - this.port.getBoundingClientRect().top;
    if (top < 0 || top > this.port.clientHeight - 30) this.port.scrollTop += top - 40;
    this.draw();
  }

  /**
   * How far down the block with a byte offset is.
   * @param {number} offset
   */
  topOf(offset) {
    return this.blocks[this.blockAt(offset)].offsetTop;
  }

  /**
   * Fills it.
   * @param {number} offset
   */
  blockAt(offset) {
    const index = Math.max(firstWhere(this.blocks.length, (each) => this.edges[each] > offset) - 1, 0);
    this.fillBlock(index);
    return index;
  }

  /** @param {number} index */
  fillBlock(index) {
    if (this.filled.has(index)) return;
    this.filled.add(index);
    const paragraphs = this.drawing.lanes.map((lane) =>
      el(
        "section",
        {},
        el("header", {}, ...this.heading(lane.side)),
        el("p", {}, ...this.chips(lane, this.edges[index], this.edges[index + 1])),
      ),
    );
    fill(this.blocks[index], ...paragraphs);
    this.blocks[index].style.height = "auto";
  }

  /**
   * @param {Lane} lane
   * @param {number} start
   * @param {number} end
   */
  *chips(lane, start, end) {
    const { bytes } = this.drawing;
    const first = firstWhere(lane.length, (each) => lane.starts[each] >= start);
    const last = end === bytes.length ? lane.length : firstWhere(lane.length, (each) => lane.starts[each] >= end);
    let covered = Math.max(start, lane.ends[first - 1] ?? 0);
    for (let index = first; index <= last; index++) {
      const next = index < last ? lane.starts[index] : end;
      if (next > covered) {
        const gap = bytes.subarray(covered, next);
        yield* withBreaks(gapChip(covered, next, runsOf(gap, Infinity)), gap);
      }
      if (index === last) break;
      const [token, turn] = [lane.token(index), lane.turnOf(index)];
      if (turn?.[1] === index) yield roleLabel(turn[0]);
      yield* withBreaks(tokenChip(this.drawing, lane, token, this.withPromptEnd(token)), token.bytes, this.labels);
      covered = token.end;
    }
  }

  /**
   * A token's label, with the mark if the prompt ends in it or with it.
   * @param {Token} token
   * @returns {import("./chips.js").Run[]}
   */
  withPromptEnd(token) {
    const inside = (this.drawing.promptEnd ?? -1) - token.start;
    if (inside <= 0 || token.start + inside > token.end) return this.label(token);
    const isCut = this.labels === "text" && token.start + inside < token.end && token.kind === "ordinary";
    if (!isCut) return [...this.label(token), ["", "join"]];
    return [...runsOf(token.bytes.subarray(0, inside)), ["", "join"], ...runsOf(token.bytes.subarray(inside))];
  }

  /**
   * Hex in mid-word would break up a right-to-left script, so there a split letter is whole in its first token.
   * @param {Token} token
   */
  label(token) {
    const { drawing, labels } = this;
    const [start, end] = [token.start, token.end].map((offset) => drawing.widened(offset, offset)[1]);
    const isSplit = labels === "text" && token.exact && (start > token.start || end > token.end);
    const isWhole = isSplit && RIGHT_TO_LEFT.test(drawing.slice(token.start, token.end));
    return isWhole ? runsOf(drawing.bytes.subarray(start, end)) : labelOf(token, labels);
  }
}

/**
 * A chip, with the line breaks that its visible spaces no longer give.
 * @param {HTMLElement} chip
 * @param {Uint8Array} bytes
 * @param {View["labels"]} labels
 */
function withBreaks(chip, bytes, labels = "text") {
  chip.classList.toggle("boxed", labels !== "text");
  const isWordStart = bytes[0] === 0x20;
  return [isWordStart && el("wbr"), chip, bytes.includes(0x0a) && el("br")];
}

/**
 * Cut after a line where possible, else before a word.
 * @param {Drawing} drawing
 */
function blockEdges({ bytes, window }) {
  const edges = [window?.top ?? 0];
  for (let [start] = edges; bytes.length - start > 1.5 * BLOCK_BYTES; edges.push(start)) {
    const from = start + BLOCK_BYTES / 2;
    const choices = bytes.subarray(from, start + BLOCK_BYTES);
    const [line, word] = [choices.lastIndexOf(0x0a), choices.lastIndexOf(0x20)];
    start = from + (line >= 0 ? line + 1 : word >= 0 ? word : choices.length);
  }
  return [...edges, bytes.length];
}
