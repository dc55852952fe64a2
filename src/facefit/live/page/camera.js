// The camera, as a source of frames. See `Player` for what every source has.

import { make } from "./dom.js";

const WANTED = { width: { ideal: 640 }, height: { ideal: 480 }, facingMode: "user" };
const FAULTS = {
  NotFoundError: "No camera was found. Plug one in, or open a file.",
  NotAllowedError: "The browser was not allowed to use the camera. Allow it in the address bar, or open a file.",
  NotReadableError: "The camera could not be started. Another program may be using it.",
};

export class Camera {
  kind = "camera";
  name = "camera";
  isOver = false;
  #isRunning = false;
  #origin = null;
  #nPresented = null;

  static async open() {
    try {
      return new Camera(await navigator.mediaDevices.getUserMedia({ video: WANTED }));
    } catch (error) {
      throw new Error(FAULTS[error.name] ?? `The camera could not be started: ${error.message}`);
    }
  }

  constructor(stream) {
    this.element = make("video", { muted: true, playsInline: true, srcObject: stream });
  }

  start({ onFrame, onFault }) {
    const video = this.element;
    const next = (now, { captureTime, presentedFrames }) => {
      video.requestVideoFrameCallback(next);
      // Chromium often presents the first frame before the element is ready, and then drawing it draws nothing.
      if (!this.#isRunning || video.readyState < video.HAVE_CURRENT_DATA) return;
      const seconds = (captureTime ?? now) / 1000;
      const nMissed = presentedFrames - 1 - (this.#nPresented ?? presentedFrames - 1);
      this.#origin ??= seconds;
      this.#nPresented = presentedFrames;
      onFrame(seconds - this.#origin, nMissed);
    };
    video.requestVideoFrameCallback(next);
    video.srcObject.getTracks()[0].onended = () => onFault("The camera stopped.");
    video.play().catch((error) => onFault(`The camera could not be started: ${error.message}`));
  }

  run(isRunning) {
    if (!isRunning) this.#nPresented = null;
    this.#isRunning = isRunning;
  }

  close() {
    this.run(false);
    for (const track of this.element.srcObject.getTracks()) track.stop();
  }
}
