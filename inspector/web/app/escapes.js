// Text written with backslash escapes, so that nothing in it is invisible.

import { hex, INVISIBLE } from "../viewer/chips.js";

/** @type {Record<string, string>} */
const UNESCAPED = { "\\": "\\", n: "\n", r: "\r", t: "\t", 0: "\0", '"': '"', "'": "'" };
/** @type {Record<string, string>} */
const ESCAPED = { "\\": "\\\\", "\r": "\\r", "\t": "\\t", "\0": "\\0", " ": " ", "\n": "\n" };
// Combining accents too, or a composed and a decomposed letter would look the same.
const NEEDS_ESCAPE = new RegExp(`\\\\|[\\u0300-\\u036f]|${INVISIBLE.source}`, "gu");
const ESCAPE = /\\(?:x([\da-fA-F]{2})|u([\da-fA-F]{4})|u\{([\da-fA-F]{1,6})\}|U([\da-fA-F]{8})|(.?))/gs;

/** @param {string} text */
export function withEscapes(text) {
  return text.replace(NEEDS_ESCAPE, (character) => {
    const code = character.codePointAt(0) ?? 0;
    return (
      ESCAPED[character] ?? (code > 0xffff ? `\\U${hex(code, 8).toLowerCase()}` : `\\u${hex(code, 4).toLowerCase()}`)
    );
  });
}

/**
 * A backslash that starts no escape stays in the text, so that nothing that was typed is lost.
 * @param {string} written
 * @param {(stray: string) => void} onStray
 */
export function withoutEscapes(written, onStray = () => {}) {
  return written.replace(ESCAPE, (whole, byte, unit, braced, long, single) => {
    const code = Number.parseInt(byte ?? unit ?? braced ?? long, 16);
    if (code <= 0x10ffff) return String.fromCodePoint(code);
    if (single in UNESCAPED) return UNESCAPED[single];
    onStray(whole);
    return whole;
  });
}
