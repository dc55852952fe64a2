// The line to the server. It carries few frames at a time, so that the picture never falls behind.

const MOST_ON_THE_WAY = 2;
const RETRY_MS = 1500;

export class Link {
  #socket;
  #greeting = null;
  #waiting = [];
  #spareCanvases = [];

  // Handlers: onOpen(greeting), onResult(reply, caption, canvas), onClose(reason).
  constructor(handlers) {
    this.#connect(handlers);
  }

  get isOpen() {
    return this.#greeting !== null;
  }

  // Send the video's present frame, unless the server is busy. Returns whether it was sent.
  offer(video, caption) {
    if (!this.isOpen || this.#waiting.length >= MOST_ON_THE_WAY) return false;
    const shrink = Math.max(Math.max(video.videoWidth, video.videoHeight) / this.#greeting.longestSide, 1);
    const [width, height] = [video.videoWidth, video.videoHeight].map((side) => Math.round(side / shrink) || 1);
    const canvas = this.#spareCanvases.pop() ?? document.createElement("canvas");
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const pen = canvas.getContext("2d", { alpha: false, willReadFrequently: true });
    pen.drawImage(video, 0, 0, width, height);
    this.#socket.send(JSON.stringify({ ...caption, width, height, shrink }));
    this.#socket.send(toGrey(pen.getImageData(0, 0, width, height).data));
    this.#waiting.push([caption, canvas]);
    return true;
  }

  #connect(handlers) {
    this.#socket = new WebSocket(`ws://${location.host}/track`);
    this.#socket.onmessage = ({ data }) => {
      if (!this.isOpen) return handlers.onOpen((this.#greeting = JSON.parse(data)));
      const [caption, canvas] = this.#waiting.shift();
      handlers.onResult(JSON.parse(data), caption, canvas);
      this.#spareCanvases.push(canvas);
    };
    this.#socket.onclose = ({ reason }) => {
      this.#greeting = null;
      this.#waiting = [];
      handlers.onClose(reason);
      setTimeout(() => this.#connect(handlers), RETRY_MS);
    };
  }
}

function toGrey(rgba) {
  const grey = new Uint8Array(rgba.length / 4);
  for (let i = 0; i < grey.length; i++) {
    grey[i] = (77 * rgba[4 * i] + 150 * rgba[4 * i + 1] + 29 * rgba[4 * i + 2] + 128) >> 8;
  }
  return grey;
}
