// How a token looks: its label, with whitespace and partial characters made visible, and its chip.

import { el, firstWhere } from "./dom.js";

/** @import { Drawing, Lane, Token, View } from "./drawing.js" */
/** @typedef {[text: string, style: "" | "space" | "hex" | "code" | "mark" | "join"]} Run */

export const INVISIBLE = /[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}]/u;

const STRICT_UTF8 = new TextDecoder("utf-8", { ignoreBOM: true, fatal: true });
const LONGEST_LABEL = 48;
/** @type {Record<string, string>} */
const SPACE_SIGNS = { " ": "·", "\n": "↵", "\t": "→" };
/** @type {Record<string, string>} */
const SHORT_NAMES = { "\r": "CR", "\0": "NUL", "\xa0": "NBSP", "\u200b": "ZWSP", "\u200d": "ZWJ", "\ufeff": "BOM" };
/** @type {Record<string, string>} */
const KIND_MARKS = { inserted: "+", unknown: "?" };

/**
 * @param {number} number
 * @param {number} digits
 */
export function hex(number, digits) {
  return number.toString(16).toUpperCase().padStart(digits, "0");
}

/** @param {string} character */
export function codePoint(character) {
  return `U+${hex(character.codePointAt(0) ?? 0, 4)}`;
}

/** @param {Uint8Array} bytes */
export function hexBytes(bytes) {
  return Array.from(bytes, (byte) => hex(byte, 2)).join(" ");
}

/**
 * Whole characters as strings, and each byte of a partial one as a number.
 * @param {Uint8Array} bytes
 * @returns {Generator<string | number>}
 */
export function* charactersOf(bytes) {
  for (let at = 0; at < bytes.length; ) {
    const lead = bytes[at];
    const size = lead < 0xc0 ? 1 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    const character = lead < 0x80 ? String.fromCharCode(lead) : wholeCharacter(bytes.subarray(at, at + size), size);
    yield character ?? lead;
    at += character === null ? 1 : size;
  }
}

/**
 * @param {Uint8Array} bytes
 * @param {number} size
 */
function wholeCharacter(bytes, size) {
  if (size === 1 || bytes.length < size) return null; // the usual cases, without the cost of an exception
  try {
    return STRICT_UTF8.decode(bytes);
  } catch {
    return null;
  }
}

/**
 * @param {Uint8Array} bytes
 * @param {number} longest
 * @returns {Run[]}
 */
export function runsOf(bytes, longest = LONGEST_LABEL) {
  /** @type {Run[]} */
  const runs = [];
  let shown = 0;
  for (const each of charactersOf(bytes)) {
    if (shown++ === longest) return [...runs, ["…", "space"]];
    const run = runOf(each);
    const last = runs.at(-1);
    if (last?.[1] === run[1] && run[1] !== "code") last[0] += (run[1] === "hex" ? " " : "") + run[0];
    else runs.push(run);
  }
  return runs;
}

/**
 * @param {string | number} character
 * @returns {Run}
 */
function runOf(character) {
  if (typeof character === "number") return [hex(character, 2), "hex"];
  if (character in SPACE_SIGNS) return [SPACE_SIGNS[character], "space"];
  return INVISIBLE.test(character) ? [SHORT_NAMES[character] ?? codePoint(character), "code"] : [character, ""];
}

/**
 * @param {Token} token
 * @param {View["labels"]} labels
 * @returns {Run[]}
 */
export function labelOf(token, labels) {
  if (token.target) return [...labelOf({ ...token, target: undefined }, labels), [`→${token.target}`, "mark"]];
  const mark = token.fault ? "≠" : KIND_MARKS[token.kind];
  /** @type {Run[]} */
  const marks = mark ? [[mark, "mark"]] : [];
  if (labels === "id" || !token.bytes.length) return [...marks, [token.id, ""]];
  if (labels === "offsets") {
    return [
      ...marks,
      [
        token.kind === "inserted"
          ? "none"
          : `${token.exact ? "" : "≈"}${token.base + token.start}–${token.base + token.end}`,
        "",
      ],
    ];
  }
  if (labels === "bytes") {
    return [...marks, [hexBytes(token.bytes.subarray(0, 16)) + (token.bytes.length > 16 ? "…" : ""), "hex"]];
  }
  return token.kind === "byte" ? [...marks, [`0x${hexBytes(token.bytes)}`, "hex"]] : [...marks, ...runsOf(token.bytes)];
}

/** @param {Run[]} runs */
export function runNodes(runs) {
  return runs.map(([text, style]) => (style ? el("span", { class: style }, text) : text));
}

/**
 * Text as it looks in a chip, with its spaces shown.
 * @param {string} text
 */
export function textNodes(text, longest = Infinity) {
  return runNodes(runsOf(new TextEncoder().encode(text), longest));
}

/**
 * Anyone's text as nodes, with invisible characters shown. Ordinary spaces stay, so that it wraps.
 * @param {string} text
 */
export function plainly(text) {
  return text
    .split(new RegExp(`((?! )${INVISIBLE.source})`, "u"))
    .map((part, index) => (index % 2 ? runNodes([runOf(part)])[0] : part));
}

/** @param {Token} token */
function kindClasses({ kind, bytes, fault }) {
  const isWhole = kind === "byte" || bytes.every((byte) => byte < 0x80);
  const isPartial = !isWhole && [...charactersOf(bytes)].some((each) => typeof each === "number");
  return `chip ${kind}${isPartial ? " partial" : ""}${fault ? " fault" : ""}`;
}

/**
 * A token's chip with no regard to its place, as the legend and the details show it.
 * @param {Token} token
 * @param {Run[]} label
 */
export function bareChip(token, label = labelOf(token, "text")) {
  return el("span", { class: kindClasses(token) }, ...runNodes(label));
}

/**
 * Hundreds are made at each key press, so each attribute is written once.
 * @param {Drawing} drawing
 * @param {Lane} lane
 * @param {Token} token
 * @param {Run[]} label
 */
export function tokenChip(drawing, lane, token, label) {
  const { side, index, id, start, end } = token;
  // Count from the last shared boundary, so that lanes which agree get the same colours.
  const { boundaries, divergences } = drawing;
  const rank = firstWhere(boundaries.length, (each) => boundaries[each] > start) - 1;
  const within = index - firstWhere(lane.length, (each) => lane.ends[each] > boundaries[rank]);
  const divergence = lane.divergenceOf(index);
  const differs = divergence >= 0 && (divergences.members[divergence] >> side) & 1;
  const isWarm = differs && (divergences.mismatched[divergence] >> side) & 1;
  const colour = isWarm ? `warm${Math.abs(within) % 2}` : `cool${Math.abs(rank + within) % 3}`;
  const attributes = {
    class: `${kindClasses(token)} ${colour}${differs ? " cut" : ""}${lane.mask?.[index] ? " masked" : ""}`,
    "data-side": side,
    "data-index": index,
    "data-token-id": id,
    "data-start": start,
    "data-end": end,
    "data-divergence": differs ? divergence : null,
  };
  return el("span", attributes, ...runNodes(label));
}

/**
 * Text that no token covers.
 * @param {number} start
 * @param {number} end
 * @param {Run[]} label
 */
export function gapChip(start, end, label) {
  const attributes = { class: "chip gap", title: "No token covers this text", "data-start": start, "data-end": end };
  return el("span", attributes, ...runNodes(label));
}
