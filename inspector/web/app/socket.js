// The browser's end of ui/route.py. It connects again for as long as the tab is open.

const FIRST_RETRY_MS = 100;
const LAST_RETRY_MS = 2000;
const SILENCE_MS = 20_000; // with a request unanswered, after which the connection counts as lost

export class Socket {
  /**
   * @param {object} handlers
   * @param {() => void} handlers.opened
   * @param {(update: any) => void} handlers.received
   * @param {(code: number) => void} handlers.closed
   */
  constructor(handlers) {
    this.handlers = handlers;
    /** @type {WebSocket | null} */
    this.current = null;
    this.retryMs = FIRST_RETRY_MS;
    this.timer = 0;
  }

  get isOpen() {
    return this.current?.readyState === WebSocket.OPEN;
  }

  /** @param {string} address */
  connect(address) {
    this.drop();
    const socket = new WebSocket(address);
    const lose = (/** @type {number} */ code) => {
      this.drop();
      this.timer = setTimeout(() => this.connect(address), this.retryMs);
      this.retryMs = Math.min(2 * this.retryMs, LAST_RETRY_MS);
      this.handlers.closed(code);
    };
    this.current = socket;
    this.giveUp = () => lose(0);
    socket.onopen = this.handlers.opened;
    socket.onclose = ({ code }) => lose(code);
    socket.onmessage = ({ data }) => {
      this.stopTimer();
      this.retryMs = FIRST_RETRY_MS;
      this.handlers.received(JSON.parse(data));
    };
  }

  /** @param {string} message */
  send(message) {
    this.current?.send(message);
    this.timer ||= setTimeout(() => this.checkSilence(), SILENCE_MS);
  }

  checkSilence() {
    if (this.current?.bufferedAmount) this.timer = setTimeout(() => this.checkSilence(), SILENCE_MS);
    else this.giveUp?.();
  }

  drop() {
    this.stopTimer();
    if (this.current) Object.assign(this.current, { onopen: null, onclose: null, onmessage: null }).close();
    this.current = null;
  }

  stopTimer() {
    clearTimeout(this.timer);
    this.timer = 0;
  }
}
