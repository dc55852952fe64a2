// A video file, as a source of frames. See `Player` for what every source has.
//
// A browser passes over frames to keep time. When it has, the video goes back to the last frame that was
// given, and plays on more slowly.

import { make } from "./dom.js";

const SLOWEST = 1 / 16; // Browsers play no slower.
const SPEED_UP = 1.02; // With each frame that comes in its turn.
const INTO_FRAME = 1e-4; // In seconds. A frame's own time may round to the frame before.

export class Video {
  kind = "video";
  #handlers = null;
  #isRunning = false;
  // "starting": it waits for its first frame. "rewinding": for the last that it gave.
  // "scrubbing": it gives whatever frame the user has moved to. "steady": it gives each in turn.
  #phase = "starting";
  #presented = null; // The newest frame, until it has been dealt with.
  #last = null; // The time of the last frame given, if the next must follow it.
  #nPresented = 0;
  #nDropped = 0;
  #hasEnded = false;

  static async open(url, name) {
    const element = make("video", { muted: true, playsInline: true, preload: "auto", src: url });
    await new Promise((resolve, reject) => Object.assign(element, { onloadeddata: resolve, onerror: reject }));
    if (!element.videoWidth) throw new Error("It has only sound.");
    return Object.assign(new Video(), { element, name });
  }

  get isOver() {
    return this.#hasEnded && this.element.ended && this.#phase !== "rewinding";
  }

  start(handlers) {
    const video = this.element;
    const next = (now, frame) => {
      video.requestVideoFrameCallback(next);
      this.#presented = frame;
      this.#consider();
    };
    this.#handlers = handlers;
    video.onloadeddata = video.onseeked = () => this.#consider();
    video.onerror = () => handlers.onFault(`“${this.name}” is damaged from here on, or the browser cannot play it.`);
    video.onended = () => this.#endSoon();
    this.restart();
    video.requestVideoFrameCallback(next);
  }

  restart() {
    this.#leave("starting");
    this.element.load();
  }

  seek(time) {
    this.#leave("scrubbing");
    this.element.currentTime = time;
  }

  run(isRunning) {
    this.#isRunning = isRunning;
    if (isRunning && this.#phase === "scrubbing") this.#phase = "steady";
    const video = this.element;
    // To play an ended video would start it again.
    if (video.ended) this.#endSoon();
    // A pause may cut `play` short, which is no fault. Real faults come to `onerror`.
    else if (isRunning && this.#phase === "steady") video.paused && video.play().catch(() => {});
    else video.pause();
  }

  close() {
    this.#handlers = null;
    this.element.onerror = this.element.onended = null;
    this.element.pause();
    URL.revokeObjectURL(this.element.src);
  }

  #leave(phase) {
    this.element.pause();
    this.#phase = phase;
    this.#presented = this.#last = null;
    this.#hasEnded = false;
  }

  #consider() {
    const video = this.element;
    // A frame may be presented before the element is ready to draw it.
    if (!this.#handlers || !this.#presented || video.seeking || video.readyState < video.HAVE_CURRENT_DATA) return;
    const { mediaTime, presentedFrames } = this.#presented;
    const { droppedVideoFrames } = video.getVideoPlaybackQuality();
    const nUnseen = presentedFrames - this.#nPresented - 1;
    const hasSkipped = this.#last !== null && (nUnseen > 0 || droppedVideoFrames > this.#nDropped);
    [this.#presented, this.#nPresented, this.#nDropped] = [null, presentedFrames, droppedVideoFrames];

    if (this.#last !== null && mediaTime <= this.#last) this.#phase = "steady";
    else if (this.#phase === "rewinding") return;
    else if (hasSkipped && video.playbackRate > SLOWEST) this.#rewind();
    else this.#give(mediaTime, hasSkipped ? Math.max(nUnseen, 0) : 0);
    this.run(this.#isRunning);
  }

  #rewind() {
    const video = this.element;
    video.pause();
    this.#phase = "rewinding";
    this.#hasEnded = false;
    video.playbackRate = Math.max(video.playbackRate / 2, SLOWEST);
    video.currentTime = this.#last + INTO_FRAME;
  }

  #give(time, nMissed) {
    if (this.#phase !== "scrubbing") [this.#phase, this.#last] = ["steady", time];
    this.element.playbackRate = Math.min(this.element.playbackRate * SPEED_UP, 1);
    this.#handlers.onFrame(time, nMissed);
  }

  // The last frame may be presented after the end is announced.
  async #endSoon() {
    if (this.#hasEnded) return;
    await new Promise(requestAnimationFrame);
    await new Promise(requestAnimationFrame);
    this.#hasEnded = this.element.ended;
    this.#handlers?.onChange();
  }
}
