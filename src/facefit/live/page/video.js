// A video file, as a source that gives every frame in turn. See `Player` for what every source has.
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
  // "scrubbing": it gives whatever frame the user has moved to. "steady": it plays.
  #phase = "starting";
  #presented = null; // The newest frame, until it has been dealt with.
  #last = null; // The time of the last frame given since the start, or since the user moved.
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
    return this.#hasEnded && this.element.ended;
  }

  start(handlers) {
    const video = this.element;
    const next = (now, frame) => {
      video.requestVideoFrameCallback(next);
      this.#presented = frame;
      this.#poll();
    };
    this.#handlers = handlers;
    video.onerror = () => handlers.onFault(`The browser cannot play the rest of “${this.name}”. It may be damaged.`);
    video.onended = () => this.#endSoon();
    this.restart();
    video.requestVideoFrameCallback(next);
  }

  restart() {
    this.#enter("starting");
    this.#last = null;
    this.element.load();
  }

  seek(time) {
    this.#enter("scrubbing");
    this.#last = null;
    this.element.currentTime = time;
  }

  run(isRunning) {
    const video = this.element;
    this.#isRunning = isRunning;
    if (isRunning && this.#phase === "scrubbing") this.#phase = "steady";
    if (video.ended) {
      this.#endSoon(); // To play it would start it again.
    } else if (!isRunning || this.#phase !== "steady") {
      video.pause();
    } else if (video.paused) {
      video.play().catch(() => {}); // A pause may cut this short. Real faults come to `onerror`.
    }
  }

  close() {
    this.#handlers = this.element.onerror = this.element.onended = null;
    this.element.pause();
    URL.revokeObjectURL(this.element.src);
  }

  #enter(phase) {
    this.element.pause();
    this.#phase = phase;
    this.#presented = null;
    this.#hasEnded = false;
  }

  #poll() {
    if (!this.#handlers || !this.#presented) return;
    if (!this.#canDraw(this.#presented)) return void requestAnimationFrame(() => this.#poll());
    this.#take(this.#presented);
    this.run(this.#isRunning);
  }

  // A frame may be reported before the element is ready. Firefox draws the one before until this one is due.
  #canDraw({ mediaTime, expectedDisplayTime }) {
    const video = this.element;
    if (video.seeking || video.readyState < video.HAVE_CURRENT_DATA) return false;
    return performance.now() >= expectedDisplayTime || shownTime(video) > mediaTime - INTO_FRAME;
  }

  #take({ mediaTime, presentedFrames }) {
    const video = this.element;
    const { droppedVideoFrames } = video.getVideoPlaybackQuality();
    const nUnseen = presentedFrames - this.#nPresented - 1;
    const hasSkipped = nUnseen > 0 || droppedVideoFrames > this.#nDropped;
    [this.#presented, this.#nPresented, this.#nDropped] = [null, presentedFrames, droppedVideoFrames];

    if (this.#last === null || this.#phase === "scrubbing") {
      this.#give(mediaTime, 0);
    } else if (mediaTime <= this.#last + INTO_FRAME) {
      this.#phase = "steady"; // It is back at the last frame, or still on it.
    } else if (this.#phase === "steady") {
      const picture = this.#handlers.capture();
      const shown = shownTime(video);
      // On a busy machine, the next frame may have taken this one's place meanwhile.
      const isReplaced = shown - mediaTime > 0.9 * (mediaTime - this.#last);
      // Firefox, which says 0, reports 25 frames for each second of video at any speed. Going back is no use there.
      const mayRewind = shown > 0 && video.playbackRate > SLOWEST;
      if ((hasSkipped || isReplaced) && mayRewind) this.#rewind();
      else this.#give(mediaTime, Math.max(nUnseen, 0), picture);
    }
  }

  #rewind() {
    this.#enter("rewinding");
    this.element.playbackRate = Math.max(this.element.playbackRate / 2, SLOWEST);
    this.element.currentTime = this.#last + INTO_FRAME;
  }

  #give(time, nMissed, picture) {
    if (this.#phase === "starting") this.#phase = "steady";
    this.#last = time;
    this.element.playbackRate = Math.min(this.element.playbackRate * SPEED_UP, 1);
    this.#handlers.onFrame(time, nMissed, picture);
  }

  // The last frame may be presented after the end is announced.
  async #endSoon() {
    if (this.#hasEnded) return;
    await new Promise(requestAnimationFrame);
    await new Promise(requestAnimationFrame);
    this.#hasEnded = this.element.ended && !this.#presented;
    this.#handlers?.onChange();
  }
}

// The time of the frame that would be drawn now, or 0 if the browser cannot tell.
function shownTime(video) {
  const frame = new VideoFrame(video);
  const seconds = frame.timestamp / 1e6;
  frame.close();
  return seconds;
}
