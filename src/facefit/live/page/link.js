// The connection to the server. Frames are answered in the order in which they were sent.

const MAX_IN_FLIGHT = 2;
const STALL_MS = 2000;
const RETRY_MS = 1500;

export class Link {
  greeting = null; // What the server says of its model; null while there is no connection.
  isStalled = false; // An answer is overdue.
  #handlers;
  #socket;
  #waiting = [];
  #watchdog;

  // Handlers: onOpen(greeting), onResult(result), onStall(), onClose(reason).
  // A result is what was sent, which is the `picture` and the fields of its caption and extras, and the `reply`.
  constructor(handlers) {
    this.#handlers = handlers;
    this.#connect();
  }

  get isOpen() {
    return this.greeting !== null;
  }

  get isBusy() {
    return this.#waiting.length >= MAX_IN_FLIGHT;
  }

  get isIdle() {
    return this.#waiting.length === 0;
  }

  send(picture, caption, extras) {
    const { width, height, shrink } = picture;
    this.#socket.send(JSON.stringify({ ...caption, width, height, shrink }));
    this.#socket.send(picture.toGrey());
    this.#waiting.push({ ...caption, ...extras, picture });
    if (this.#waiting.length === 1) this.#watch();
  }

  #connect() {
    this.#socket = new WebSocket(`ws://${location.host}/track`);
    this.#socket.onmessage = ({ data }) => {
      if (this.isOpen) this.#receive(JSON.parse(data));
      else this.#handlers.onOpen((this.greeting = JSON.parse(data)));
    };
    this.#socket.onclose = ({ reason }) => {
      this.greeting = null;
      this.#waiting = [];
      this.#watch();
      this.#handlers.onClose(reason);
      setTimeout(() => this.#connect(), RETRY_MS);
    };
  }

  #receive(reply) {
    const sent = this.#waiting.shift();
    this.#watch();
    this.#handlers.onResult({ ...sent, reply });
  }

  // Begin the wait for the next answer. A suspended server leaves its socket open, so only time tells.
  #watch() {
    clearTimeout(this.#watchdog);
    this.isStalled = false;
    if (this.isIdle) return;
    this.#watchdog = setTimeout(() => {
      this.isStalled = true;
      this.#handlers.onStall();
    }, STALL_MS);
  }
}
