// The browser's end of ui/channel.py. Streamlit merges triggers that it has not yet handled, so only one request is in
// flight at a time.

// Streamlit can drop one of two components' requests that are sent at the same moment, as they are when a page opens.
const FIRST_RESEND_MS = 500;
const RESEND_MS = 5000;
const POLL_MS = 120;
const PAUSE_MS = 350;

/** @typedef {Record<string, unknown>} Action */
/** @typedef {(name: string, value: unknown) => void} Trigger */

export class Channel {
  /** @param {() => Record<string, unknown>} snapshot The page's state; a text only if it changed. */
  constructor(snapshot) {
    this.snapshot = snapshot;
    /** @type {Trigger} */
    this.trigger = () => {};
    /** @type {Action[]} */
    this.actions = [];
    /** @type {{number: number, action: Action | null, text?: unknown} | null} */
    this.inFlight = null;
    this.number = 0;
    this.isWanted = false;
    this.wasIdle = false;
    this.typedAt = -Infinity;
    this.timer = 0;
  }

  /** @param {Action} [action] */
  send(action) {
    if (action) this.actions.push(action);
    this.isWanted = true;
    if (!this.inFlight) this.transmit(false);
  }

  /** @param {boolean} idle Nothing has changed, so the server may do slow work. */
  transmit(idle) {
    const request = { ...this.snapshot(), number: ++this.number, action: this.actions.shift() ?? null, idle };
    this.inFlight = request;
    this.isWanted = this.actions.length > 0;
    this.wasIdle = idle;
    let delay = "text" in request && request.text ? RESEND_MS : FIRST_RESEND_MS;
    const attempt = () => {
      this.after(delay, attempt);
      delay = Math.min(2 * delay, RESEND_MS);
      this.trigger("request", request);
    };
    attempt();
  }

  /**
   * Take note of an answer. Returns the action that it answers, if any.
   * @param {number} answered
   */
  receive(answered) {
    if (!this.inFlight || this.inFlight.number > answered) return null;
    const { action, text } = this.inFlight;
    // The pause counts from here, or after a slow answer the next key would wait for the findings.
    if (typeof text === "string") this.typedAt = performance.now();
    this.inFlight = null;
    this.stop();
    return action;
  }

  /**
   * Send whatever is due next.
   * @param {boolean} isPending Some side is still at work.
   * @param {boolean} isUnfinished Something else is due once typing pauses.
   */
  resume(isPending, isUnfinished) {
    if (this.inFlight) return;
    const untilPause = this.typedAt + PAUSE_MS - performance.now();
    if (this.isWanted) this.transmit(false);
    else if (isPending) this.after(POLL_MS, () => this.transmit(false));
    else if (isUnfinished) this.after(Math.max(untilPause, this.wasIdle ? POLL_MS : 0), () => this.transmit(true));
  }

  /** @param {number} answered */
  restart(answered) {
    this.number = answered;
    this.inFlight = null;
    this.actions = [];
  }

  /** @type {(delay: number, work: () => void) => void} */
  after(delay, work) {
    this.stop();
    this.timer = setTimeout(work, delay);
  }

  stop() {
    clearTimeout(this.timer);
  }
}
