// The line to the server. Frames are answered in the order in which they were sent.

import { make } from "./dom.js";

const MOST_ON_THE_WAY = 2;
const PATIENCE_MS = 2000;
const RETRY_MS = 1500;

export class Link {
  greeting = null; // What the server says of its model; null while there is no line.
  isStalled = false; // An answer is overdue.
  #handlers;
  #socket;
  #waiting = [];
  #watchdog;
  #lentCanvas = null;
  #spareCanvases = [];

  // Handlers: onOpen(greeting), onResult(result), onStall(), onClose(reason).
  // A result is the caption and the extras that were sent, with the `reply` and the `picture`.
  // The picture is a canvas that stays as it is until the next result.
  constructor(handlers) {
    this.#handlers = handlers;
    this.#connect();
  }

  get isOpen() {
    return this.greeting !== null;
  }

  get isBusy() {
    return this.#waiting.length >= MOST_ON_THE_WAY;
  }

  get isIdle() {
    return this.#waiting.length === 0;
  }

  // element: a video, for its present frame, or an image.
  send(element, caption, extras) {
    const size = [element.videoWidth ?? element.naturalWidth, element.videoHeight ?? element.naturalHeight];
    const shrink = Math.max(Math.max(...size) / this.greeting.longestSide, 1);
    const [width, height] = size.map((side) => Math.round(side / shrink) || 1);
    const picture = this.#spareCanvases.pop() ?? make("canvas");
    const grey = grab(element, picture, width, height, caption.photo);
    this.#socket.send(JSON.stringify({ ...caption, width, height, shrink }));
    this.#socket.send(grey);
    this.#waiting.push({ ...caption, ...extras, shrink, picture });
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
    if (this.#lentCanvas) this.#spareCanvases.push(this.#lentCanvas);
    this.#lentCanvas = sent.picture;
    this.#watch();
    this.#handlers.onResult({ ...sent, reply });
  }

  // Begin the wait for the next answer. A suspended server leaves its line open, so only time tells.
  #watch() {
    clearTimeout(this.#watchdog);
    this.isStalled = false;
    if (this.isIdle) return;
    this.#watchdog = setTimeout(() => {
      this.isStalled = true;
      this.#handlers.onStall();
    }, PATIENCE_MS);
  }
}

// Copy an element's picture to the canvas, and return it as grey bytes.
function grab(element, canvas, width, height, isPhoto) {
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const pen = canvas.getContext("2d", { alpha: false, willReadFrequently: true });
  pen.fillStyle = "white"; // What facefit puts behind a transparent picture.
  pen.fillRect(0, 0, width, height);
  pen.imageSmoothingQuality = isPhoto ? "high" : "low";
  pen.drawImage(element, 0, 0, width, height);
  const rgba = pen.getImageData(0, 0, width, height).data;
  const grey = new Uint8Array(width * height);
  for (let i = 0; i < grey.length; i++) {
    grey[i] = (77 * rgba[4 * i] + 150 * rgba[4 * i + 1] + 29 * rgba[4 * i + 2] + 128) >> 8;
  }
  return grey;
}
