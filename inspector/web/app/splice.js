// What changed between two texts.

/**
 * How many UTF-16 units two texts share at the start, and then at the end.
 * @param {string} one
 * @param {string} other
 * @param {number} longestTail
 */
export function sharedEnds(one, other, longestTail = Infinity) {
  const shortest = Math.min(one.length, other.length);
  const tail = shared(Math.min(shortest, longestTail), (text, from, to) => text.slice(-to, -from || undefined));
  return [shared(shortest - tail, (text, from, to) => text.slice(from, to)), tail];

  /**
   * It compares whole stretches, which is far quicker than a unit at a time.
   * @param {number} most
   * @param {(text: string, from: number, to: number) => string} part
   */
  function shared(most, part) {
    let size = 0;
    for (let step = 1 << 16; step; step >>= 4) {
      while (size + step <= most && part(one, size, size + step) === part(other, size, size + step)) size += step;
    }
    return size;
  }
}

/** @type {(before: string, after: string) => [start: number, end: number, inserted: string]} */
export function spliceBetween(before, after) {
  const [head, tail] = sharedEnds(before, after);
  return [head, before.length - tail, after.slice(head, after.length - tail)];
}
