// A report as drawing.py packs it, unpacked into typed arrays.

import { firstWhere, grouped } from "./dom.js";

/**
 * @typedef {object} Facts
 * @property {string} spec
 * @property {string} name
 * @property {"ran" | "crashed" | "failed" | "held" | "pending"} status
 * @property {string | null} error
 * @property {string | null} library
 * @property {string | null} version
 * @property {number | null} vocabulary_size
 * @property {number | null} token_count
 * @property {boolean} loses_text
 * @property {number | null} reader The side whose vocabulary read its ids, if it has none.
 * @property {string | null} spells What its ids decode to, if they were pasted.
 * @property {string | null} commit
 * @property {string[]} notes
 * @property {boolean} recorded
 */

/**
 * @typedef {object} View
 * @property {"lanes" | "paragraphs"} mode
 * @property {"text" | "id" | "bytes" | "offsets"} labels
 * @property {boolean} escapes
 * @property {[number, number] | null} token
 * @property {number | null} divergence
 */

const KINDS = ["ordinary", "special", "added", "byte", "unknown", "inserted"];
const FAULTS = [null, "not-in-text", "not-in-vocabulary"];
const GRAPHEMES = new Intl.Segmenter();
const UTF8 = new TextDecoder("utf-8", { ignoreBOM: true });

/** @param {string} packed */
function unpackBytes(packed) {
  const binary = atob(packed);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < binary.length; at++) bytes[at] = binary.charCodeAt(at);
  return bytes;
}

/** @param {string} packed */
export function unpackNumbers(packed) {
  return new Int32Array(unpackBytes(packed).buffer);
}

/** One side's tokens. */
export class Lane {
  /**
   * @param {number} side
   * @param {any} packed
   * @param {number} base How many bytes of the text come before what is drawn.
   */
  constructor(side, packed, base) {
    this.side = side;
    this.base = base;
    /** @type {[id: string, piece: string, hex: string][]} */
    this.entries = packed.entries;
    /** @type {Uint8Array[]} The entries' bytes, as they are needed. */
    this.spellings = new Array(this.entries.length);
    this.codes = unpackNumbers(packed.codes);
    this.starts = unpackNumbers(packed.starts);
    this.ends = unpackNumbers(packed.ends);
    this.flags = unpackBytes(packed.flags);
    this.reported = packed.reported === null ? null : unpackNumbers(packed.reported);
    this.ranges = unpackNumbers(packed.ranges);
    this.length = this.codes.length;
    /** @type {[role: string, first: number, end: number][]} The tokens of each message of a chat. */
    this.turns = packed.turns;
    this.mask = packed.mask ? unpackBytes(packed.mask) : null;
    /** @type {Record<number, string | undefined>} A training row's labels that are not their token's id. */
    this.targets = packed.targets;
  }

  /** @param {number} index */
  token(index) {
    const code = this.codes[index];
    const [id, piece, hex] = this.entries[code];
    this.spellings[code] ??= Uint8Array.from(hex.match(/../g) ?? [], (pair) => Number.parseInt(pair, 16));
    const flags = this.flags[index];
    return {
      side: this.side,
      index,
      id,
      piece,
      bytes: this.spellings[code],
      kind: KINDS[flags & 7],
      exact: !(flags & 8),
      fault: FAULTS[flags >> 4],
      target: this.targets[index],
      base: this.base,
      start: this.starts[index],
      end: this.ends[index],
    };
  }

  /**
   * The divergence that a token lies in, or -1.
   * @param {number} index
   */
  divergenceOf(index) {
    const found = firstWhere(this.ranges.length / 2, (each) => this.ranges[2 * each + 1] > index);
    return this.ranges[2 * found] <= index ? found : -1;
  }

  /**
   * The turn that a token lies in.
   * @param {number} index
   */
  turnOf(index) {
    const turn = this.turns.at(firstWhere(this.turns.length, (each) => this.turns[each][2] > index));
    return turn && turn[1] <= index ? turn : null;
  }

  /**
   * The tokens that touch some bytes, as a range. For no bytes, the tokens that stand at that place.
   * @param {number} start
   * @param {number} end
   */
  touching(start, end) {
    const empty = start === end;
    return [
      firstWhere(this.length, (each) => this.ends[each] > start || (empty && this.starts[each] >= start)),
      firstWhere(this.length, (each) => this.starts[each] >= end && this.ends[each] > start),
    ];
  }
}

/** @typedef {ReturnType<Lane["token"]>} Token */

export class Drawing {
  /** @param {any} data */
  constructor(data) {
    /** @type {string} */
    this.text = data.text;
    /** @type {number | undefined} The app's number for the report. */
    this.version = data.version;
    /** @type {{base: number, top: number, edit: number | null} | undefined} Set if it is only a provisional part. */
    this.window = data.window;
    this.base = this.window?.base ?? 0;
    this.bytes = new TextEncoder().encode(this.text);
    /** @type {number | null} */
    this.promptEnd = data.prompt_end;
    /** @type {string} */
    this.verdict = data.verdict;
    /** @type {string} */
    this.tone = data.tone;
    /** @type {{reproduced: boolean | null, message: string} | null} */
    this.replay = data.replay;
    /** @type {Record<string, string>} */
    this.names = data.names;
    /** @type {Facts[]} */
    this.sides = data.sides;
    /** @type {import("./chat-marks.js").Version[]} */
    this.versions = data.versions;
    /** @type {Lane[]} */
    this.lanes = Object.entries(data.tokens).map(([side, packed]) => new Lane(Number(side), packed, this.base));
    this.boundaries = unpackNumbers(data.boundaries);
    const [starts, ends, members, mismatched] = ["starts", "ends", "members", "mismatched"].map((name) =>
      unpackNumbers(data.divergences[name]),
    );
    this.divergences = { starts, ends, members, mismatched };
    // Where sides that should match differ, the many boundaries of unrelated ones step back.
    this.hasMismatch = mismatched.some(Boolean);
    /** The divergences that previous and next visit. */
    this.stops = starts.map((_, index) => index).filter((index) => this.standsOut(index));
    // These two come later, with the findings.
    this.causes = new Int32Array();
    /** @type {[code: string, title: string][]} */
    this.titles = [];
  }

  /** @param {number} divergence */
  standsOut(divergence) {
    return !this.hasMismatch || this.divergences.mismatched[divergence] > 0;
  }

  /** @param {import("./findings.js").Explanation} explanation */
  explain({ causes, titles }) {
    this.causes = unpackNumbers(causes);
    this.titles = titles;
  }

  /** @param {number} divergence */
  causesOf(divergence) {
    return this.titles.filter((_, bit) => (this.causes[divergence] >> bit) & 1);
  }

  /**
   * What to select for a finding: a divergence with its cause, else a token of its side, else nothing.
   * @param {import("./findings.js").Finding} finding
   * @returns {[View["token"], View["divergence"]]}
   */
  placeOf({ code, sides, span }) {
    const [start, end] = span ?? [0, 0];
    const { starts, ends } = this.divergences;
    for (let at = firstWhere(ends.length, (each) => ends[each] >= start); starts[at] <= end; at++) {
      const isBeside = start < end && starts[at] < ends[at] && (ends[at] === start || starts[at] === end);
      if (!isBeside && this.causesOf(at).some(([cause]) => cause === code)) return [null, at];
    }
    const [first, last] = this.lane(sides[0])?.touching(start, end) ?? [0, 0];
    return [first < last ? [sides[0], first] : null, null];
  }

  /** @param {number} side */
  lane(side) {
    return this.lanes.find((each) => each.side === side);
  }

  /** @param {number} offset */
  isInsideCharacter(offset) {
    return (this.bytes[offset] & 0xc0) === 0x80;
  }

  /**
   * The text of some bytes, widened to whole characters.
   * @param {number} start
   * @param {number} end
   */
  slice(start, end) {
    return UTF8.decode(this.bytes.subarray(...this.widened(start, end)));
  }

  /**
   * @param {number} start
   * @param {number} end
   * @returns {[number, number]}
   */
  widened(start, end) {
    let [low, high] = [start, end];
    while (this.isInsideCharacter(low)) low--;
    while (this.isInsideCharacter(high)) high++;
    return [low, high];
  }

  /** @param {number} offset */
  startsGrapheme(offset) {
    if (offset <= 0 || offset >= this.bytes.length) return true;
    if (this.isInsideCharacter(offset)) return false;
    if (this.bytes[offset - 1] < 0x80 && this.bytes[offset] < 0x80) return true;
    const before = this.slice(Math.max(0, offset - 32), offset);
    return (
      GRAPHEMES.segment(before + this.slice(offset, offset + 1)).containing(before.length)?.index === before.length
    );
  }

  /**
   * A byte offset at a character's edge, counted in characters and in UTF-16 units.
   * @param {number} offset
   */
  position(offset) {
    let [characters, astral] = [0, 0];
    for (let at = 0; at < offset; at++) {
      if (!this.isInsideCharacter(at)) characters++;
      if (this.bytes[at] >= 0xf0) astral++;
    }
    return { characters, units: characters + astral };
  }

  /**
   * A byte offset as an editor would give it.
   * @param {number} offset
   */
  lineAndColumn(offset) {
    let [line, column] = [1, 1];
    for (let at = 0; at < offset; at++) {
      if (this.bytes[at] === 10) [line, column] = [line + 1, 1];
      else if (!this.isInsideCharacter(at + 1)) column++;
    }
    return `line ${grouped(line)}, column ${grouped(column)}`;
  }
}
