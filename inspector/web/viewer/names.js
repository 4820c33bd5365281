// Names are clipped at their ends, and copies of one tokenizer differ there, or only in their libraries.

/** @import { Facts } from "./drawing.js" */

const VISIBLE = 9; // characters that the narrowest label still shows

/** @type {((side: Facts) => string)[]} */
const DESCRIPTIONS = [
  (side) => side.name,
  (side) => side.library ?? "",
  (side) => side.version ?? "",
  (side) => words(side.library, side.version),
  (side) => side.spec.slice(0, 2000),
  (side) => words(side.name, side.library, side.version, side.commit),
];

/**
 * For each side, what tells it from the sides whose names start alike. It is empty if there are none.
 * @param {Facts[]} sides
 */
export function distinctions(sides) {
  return sides.map((side) => {
    const rivals = sides.filter(
      (other) => other !== side && other.name.slice(0, VISIBLE) === side.name.slice(0, VISIBLE),
    );
    const describe = DESCRIPTIONS.find((each) => each(side) && rivals.every((other) => each(other) !== each(side)));
    return rivals.length && describe ? fromDifference(describe(side), rivals.map(describe)) : "";
  });
}

/**
 * A text from the word in which it first differs from all of some others.
 * @param {string} text
 * @param {string[]} others
 */
function fromDifference(text, others) {
  const alike = Math.max(...others.map((other) => sharedStart(text, other)));
  if (alike < VISIBLE) return text;
  const wordStart = text.slice(0, Math.min(alike, text.length - 1)).search(/[^\s,/:=_.-]*$/);
  // Only a word as long as a hash is cut, since its start would hide the difference.
  const from = alike - wordStart < VISIBLE + 3 ? wordStart : alike - 3;
  return from > 0 ? `…${text.slice(from)}` : text;
}

/** @param {(string | null)[]} parts */
function words(...parts) {
  return parts.filter(Boolean).join(" ");
}

/** @type {(one: string, other: string) => number} */
function sharedStart(one, other) {
  let at = 0;
  while (at < one.length && one[at] === other[at]) at++;
  return at;
}
