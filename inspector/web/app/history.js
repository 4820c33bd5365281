// The tab's one history. Each step is a desk: all that the user had entered, until something replaced it.
// It lives in the browser, so it has the last key that was typed, and it outlives the server.

const STORAGE_KEY = "tokenizer-inspector";

/** @import { View } from "../viewer/drawing.js" */
/** @typedef {"text" | "messages" | "template"} Box */

/**
 * @typedef {object} Desk
 * @property {string} id The browser's own history names it by this.
 * @property {string} epoch The server's name for it. It gets a new one each time that it is brought back.
 * @property {string | null} label What it replaced.
 * @property {Record<Box, string>} texts
 * @property {boolean} generation_prompt
 * @property {Record<string, any>} settings
 * @property {{spec: string, permit: string | null}[]} sides
 * @property {string | null} origin
 * @property {Record<string, View>} views By page.
 * @property {boolean} replaces Whether the server has yet to take it on.
 * @property {boolean} isEdited
 */

export class History {
  constructor() {
    /** @type {{ticket: string | null, steps: Desk[], at: number}} */
    const { ticket, steps, at } = { ticket: null, steps: [], at: -1, ...stored() };
    /** The last that the server accepted. It gets the workspace back after a reload. */
    this.ticket = ticket;
    this.steps = steps;
    this.at = at;
  }

  /** @returns {Desk | undefined} */
  get desk() {
    return this.steps[this.at];
  }

  /**
   * A step that was undone goes, as in any editor, unless the user had worked on it.
   * @param {Omit<Desk, "id" | "isEdited">} desk
   */
  add(desk) {
    const worked = this.steps.slice(this.at + 1).filter((step) => step.isEdited);
    const left = this.leave();
    this.steps = [...this.steps.slice(0, Math.max(this.at, 0)), ...worked, ...(left ? [left] : [])];
    this.at = this.steps.push({ ...desk, id: randomName(), isEdited: false }) - 1;
  }

  /**
   * Returns whether there is such a step, other than the present one.
   * @param {number} at
   */
  goTo(at) {
    if (at === this.at || !this.steps[at]) return false;
    this.leave();
    this.at = at;
    Object.assign(this.steps[at], { epoch: randomName(), replaces: true });
    return true;
  }

  /** The page changes its view in place, so the step that is left gets a copy. */
  leave() {
    return this.desk && Object.assign(this.desk, { views: structuredClone(this.desk.views) });
  }

  /** Where the storage is too small for all steps, it gets those nearest to the present one. */
  store() {
    for (let reach = this.steps.length; ; reach = reach ? reach >> 1 : -1) {
      const first = Math.max(this.at - reach, 0);
      const steps = reach < 0 ? [] : this.steps.slice(first, this.at + reach + 1);
      try {
        const kept = { ticket: this.ticket, steps, at: reach < 0 ? -1 : this.at - first };
        return sessionStorage.setItem(STORAGE_KEY, JSON.stringify(kept));
      } catch {
        if (reach < 0) return undefined; // the storage is switched off
      }
    }
  }
}

function stored() {
  try {
    return JSON.parse(sessionStorage.getItem(STORAGE_KEY) ?? "null");
  } catch {
    return null;
  }
}

function randomName() {
  return crypto.getRandomValues(new Uint32Array(3)).join("-");
}
