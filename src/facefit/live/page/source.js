// The camera or a video file, as a run of frames.

const CAMERA_FAULTS = {
  NotFoundError: "No camera was found. Plug one in, or open a video.",
  NotAllowedError: "The browser was not allowed to use the camera. Allow it in the address bar, or open a video.",
  NotReadableError: "The camera could not be started. Another program may be using it.",
};

export class Source {
  #video = Object.assign(document.createElement("video"), { muted: true, playsInline: true });
  #stopped = false;

  // `file` is null for the camera. onFrame(video, seconds, framesSoFar); onEnd(message), with none at a good end.
  constructor(file, onFrame, onEnd) {
    this.isCamera = file === null;
    this.name = file?.name ?? "camera";
    const end = (message) => this.#stopped || onEnd(message);
    const unplayable = `This browser cannot play “${this.name}”. The command “facefit track” reads more kinds of video.`;
    this.#video.onended = () => end();
    this.#video.onerror = () => end(unplayable);
    this.#video.onloadeddata = () => this.#video.videoWidth || end(unplayable);
    this.#watch(onFrame);
    this.#play(file, end).catch((error) =>
      end(file ? unplayable : (CAMERA_FAULTS[error.name] ?? `The camera could not be started: ${error.message}`)),
    );
  }

  stop() {
    this.#stopped = true;
    this.#video.pause();
    this.#video.srcObject?.getTracks().forEach((track) => track.stop());
    URL.revokeObjectURL(this.#video.src);
  }

  async #play(file, end) {
    if (file) {
      this.#video.src = URL.createObjectURL(file);
    } else {
      const video = { width: { ideal: 640 }, height: { ideal: 480 }, facingMode: "user" };
      this.#video.srcObject = await navigator.mediaDevices.getUserMedia({ video });
      this.#video.srcObject.getTracks()[0].onended = () => end("The camera stopped.");
    }
    if (this.#stopped) this.stop(); // It was stopped while the browser was asking for permission.
    else await this.#video.play();
  }

  #watch(onFrame) {
    let origin;
    const next = (now, frame) => {
      if (this.#stopped) return;
      this.#video.requestVideoFrameCallback(next);
      const clock = (frame.captureTime ?? now) / 1000;
      origin ??= clock;
      onFrame(this.#video, this.isCamera ? clock - origin : frame.mediaTime, frame.presentedFrames);
    };
    this.#video.requestVideoFrameCallback(next);
  }
}
