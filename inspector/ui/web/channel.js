// Requests to workbench.py. Streamlit merges triggers that it has not yet handled, so only one is ever in flight.

const RESEND_MS = 5000;
const POLL_MS = 120;
const SETTLE_MS = 350;

/** @typedef {Record<string, unknown>} Action */

export class Channel {
  /** @param {() => {text: string | null} & Record<string, unknown>} snapshot The page's state; text only if it changed. */
  constructor(snapshot) {
    this.snapshot = snapshot;
    /** @type {(name: string, value: unknown) => void} */
    this.trigger = () => {};
    /** @type {Action[]} */
    this.actions = [];
    /** @type {{number: number, action: Action | null} | null} */
    this.inFlight = null;
    this.number = 0;
    this.isWanted = false;
    this.isSettled = true;
    this.timer = 0;
  }

  /** @param {Action} [action] */
  send(action) {
    if (action) this.actions.push(action);
    this.isWanted = true;
    if (!this.inFlight) this.transmit(false);
  }

  /** @param {boolean} settled Whether the tables below should catch up. */
  transmit(settled) {
    const request = { ...this.snapshot(), number: ++this.number, action: this.actions.shift() ?? null, settled };
    this.inFlight = request;
    this.isWanted = this.actions.length > 0;
    this.isSettled = settled;
    const attempt = () => {
      this.after(RESEND_MS, attempt);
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
    const { action } = this.inFlight;
    this.inFlight = null;
    this.stop();
    return action;
  }

  /**
   * Send whatever is due next.
   * @param {boolean} isPending Some side is still at work.
   */
  resume(isPending) {
    if (this.inFlight) return;
    if (this.isWanted) this.transmit(false);
    else if (isPending) this.after(POLL_MS, () => this.transmit(false));
    else if (!this.isSettled) this.after(SETTLE_MS, () => this.transmit(true));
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
