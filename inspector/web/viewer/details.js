// All there is to say about the selected token or divergence.

import { bareChip, charactersOf, codePoint, hexBytes, plainly, runNodes, runsOf } from "./chips.js";
import { badge, el, grouped } from "./dom.js";

/** @import { Drawing, Lane, Token } from "./drawing.js" */
/** @import { Child } from "./dom.js" */

const MOST_LISTED = 24;
/** @type {Record<string, string>} */
const MEANINGS = {
  special: "a control token",
  added: "added to the vocabulary, and matched whole",
  byte: "a raw byte, for text that no piece spells",
  unknown: "the vocabulary has nothing for this text",
  inserted: "put in by the tokenizer; it is not in the text",
  "not-in-text": "its bytes are not what the text has here",
  "not-in-vocabulary": "the vocabulary has no such id",
};

/**
 * @param {Lane} lane
 * @param {number} index
 * @returns {[string, ...Child[]][]}
 */
function chatFacts(lane, index) {
  if (!lane.turns.length) return [];
  const [role, mask] = [lane.turnOf(index)?.[0], lane.mask ? String(lane.mask[index]) : "none given"];
  return [
    role === undefined ? ["Role", "none", remark("the template wrote it")] : ["Role", ...plainly(role)],
    ["Assistant mask", mask],
  ];
}

/**
 * @param {Drawing} drawing
 * @param {Lane} lane
 * @param {number} index
 */
export function tokenDetails(drawing, lane, index) {
  const token = lane.token(index);
  const meaning = MEANINGS[token.fault ?? token.kind];
  const [start, end] = drawing.widened(token.start, token.end);
  const [from, to] = [drawing.position(start), drawing.position(end)];
  const reported = lane.reported?.subarray(2 * index, 2 * index + 2);
  const isInserted = token.kind === "inserted";
  const part = start < token.start || end > token.end ? " (part of)" : "";
  /** @type {[string, ...Child[]][]} */
  const spans = [
    ["Byte span", `${token.start}–${token.end}`, !token.exact && remark("not exact")],
    ["Characters", `${from.characters}–${to.characters}${part}`],
    ["UTF-16 units", `${from.units}–${to.units}${part}`],
  ];
  const hasClaim = reported && reported[0] >= 0;
  const agrees = hasClaim && reported[0] === from.characters && reported[1] === to.characters;
  const others = drawing.lanes.filter((other) => other !== lane);
  return [
    section(
      [badge(lane.side), `Token ${grouped(index)}`],
      list([
        ["Id", token.id],
        ["Piece", el("bdi", {}, '"', ...plainly(token.piece), '"')],
        ["Bytes", hexBytes(token.bytes) || "none"],
        ["Kind", token.kind, meaning && remark(meaning)],
        ...chatFacts(lane, index),
      ]),
    ),
    section(
      ["Place in the text"],
      list([
        ...(isInserted ? [/** @type {[string, string]} */ (["Span", "none"])] : spans),
        [
          "Library's offset",
          hasClaim ? `${reported[0]}–${reported[1]}` : "none given",
          hasClaim &&
            !isInserted &&
            remark(agrees ? "matches the span in characters" : "differs from the span in characters"),
        ],
      ]),
    ),
    codePoints(drawing, token, drawing.bytes.subarray(start, end)),
    others.length > 0 &&
      section(
        ["The other sides here"],
        ...others.map((other) => tokenRow(other, other.touching(token.start, token.end))),
      ),
  ];
}

/**
 * A divergence, or a finding's place that is none.
 * @param {Drawing} drawing
 * @param {[number, number]} span
 * @param {number | null} divergence
 */
export function regionDetails(drawing, [start, end], divergence) {
  const text = el("bdi", {}, ...runNodes(runsOf(drawing.bytes.subarray(start, end))));
  const rangeIn = (/** @type {Lane} */ lane) =>
    divergence === null ? lane.touching(start, end) : [...lane.ranges.subarray(2 * divergence, 2 * divergence + 2)];
  return [
    section(
      [divergence === null ? "Place in the text" : `Divergence ${grouped(divergence + 1)}`],
      list([
        ["Text", start < end ? text : "none: it lies between two characters"],
        ["Byte span", `${start}–${end}`],
      ]),
    ),
    section(["Each side's tokens and ids"], ...drawing.lanes.map((lane) => tokenRow(lane, rangeIn(lane)))),
  ];
}

/**
 * @param {Drawing} drawing
 * @param {number} divergence
 */
export function causeDetails(drawing, divergence) {
  const causes = drawing.causesOf(divergence).map(([code, title]) => el("p", {}, title, remark(code)));
  return causes.length > 0 && section(["Why the sides differ here"], ...causes);
}

/**
 * The token's own characters. Where it is only part of one, or is unknown, those of the text under it.
 * @param {Drawing} drawing
 * @param {Token} token
 * @param {Uint8Array} under
 */
function codePoints(drawing, token, under) {
  const own = [...charactersOf(token.bytes)];
  const useText = token.kind === "unknown" || own.some((each) => typeof each === "number");
  const characters = (useText ? [...charactersOf(under.subarray(0, 400))] : own).filter(
    (each) => typeof each === "string",
  );
  return section(
    [useText ? "Code points of the text under it" : "Code points"],
    list(characters.slice(0, MOST_LISTED).map((each) => [codePoint(each), drawing.names[each]])),
    characters.length > MOST_LISTED && remark("and more"),
  );
}

/**
 * @param {Lane} lane
 * @param {number[]} range
 */
function tokenRow(lane, [first, last]) {
  const shown = Array.from({ length: Math.min(last - first, MOST_LISTED) }, (_, offset) => {
    const token = lane.token(first + offset);
    return el("span", { class: "pair" }, bareChip(token), token.id);
  });
  const rest =
    last <= first ? "no token" : last - first > MOST_LISTED && `and ${grouped(last - first - MOST_LISTED)} more`;
  return el("div", { class: "tokens" }, badge(lane.side), ...shown, rest && remark(rest));
}

/** @type {(title: Child[], ...children: Child[]) => HTMLElement} */
function section(title, ...children) {
  return el("section", {}, el("h3", {}, ...title), ...children);
}

/** @param {[string, ...Child[]][]} rows */
function list(rows) {
  return el("dl", {}, ...rows.flatMap(([name, ...value]) => [el("dt", {}, name), el("dd", {}, ...value)]));
}

/** @param {string} text */
function remark(text) {
  return el("span", { class: "remark" }, text);
}
