// Decides when a source runs, and sends its frames in runs.
//
// A run is an unbroken stretch of one source. It has a name of its own in the CSV, and frames and ids that
// count from the start. A frame that is only scrubbed to belongs to no run, and is not saved.
//
// A source has a `kind`, a `name`, the `element` to draw and `isOver`, and does `start(handlers)`,
// `run(isRunning)` and `close()`. It calls onFrame(seconds, nMissed), onChange() and onFault(message).
// If it must check a frame's picture first, it takes that with capture(), and gives it to onFrame too.

import { Picture } from "./picture.js";

export class Player {
  source = null;
  run = null;
  isPaused = false;
  #link;
  #handlers;
  #wantedTime = null;

  // Handlers: nameRun(name), onChange(), onFault(message), and onFirstSkip() in a video's run.
  constructor(link, handlers) {
    this.#link = link;
    this.#handlers = handlers;
  }

  get isPlaying() {
    return this.source !== null && !this.isPaused && !this.source.isOver;
  }

  // Where a video is, or is about to be, in seconds.
  get time() {
    return this.#wantedTime ?? this.source.element.currentTime;
  }

  open(source) {
    this.source?.close();
    this.source = source;
    this.run = this.#wantedTime = null;
    this.isPaused = false;
    source.start({
      capture: () => this.#capture(),
      onFrame: (time, nMissed, picture) => this.#send(time, nMissed, picture),
      onChange: () => this.update(),
      onFault: (message) => {
        if (source !== this.source) return;
        this.close();
        this.#handlers.onFault(message);
      },
    });
    this.update();
  }

  close() {
    this.source?.close();
    this.source = this.run = this.#wantedTime = null;
    this.update();
  }

  toggle() {
    if (this.source.isOver || (this.source.kind === "video" && !this.run && this.time === 0)) return this.replay();
    this.isPaused = !this.isPaused;
    this.#seekIfWanted();
    this.update();
  }

  replay() {
    this.run = this.#wantedTime = null;
    this.isPaused = false;
    this.source.restart();
    this.update();
  }

  seek(time) {
    this.#wantedTime = time;
    this.interrupt();
  }

  // End the run. Playing on begins another.
  interrupt() {
    this.run = null;
    this.isPaused = true;
    this.update();
  }

  // Call this when the link or the page's visibility has changed. A file waits for a busy server; a camera cannot.
  update() {
    if (!this.#link.isBusy) this.#seekIfWanted();
    const mustWait = document.hidden || (this.#link.isBusy && this.source?.kind !== "camera");
    this.source?.run(!this.isPaused && !mustWait);
    this.#handlers.onChange();
  }

  #seekIfWanted() {
    if (this.#wantedTime !== null) this.source.seek(this.#wantedTime);
    this.#wantedTime = null;
  }

  #capture() {
    return this.#link.isOpen ? new Picture(this.source.element, this.#link.greeting.longestSides) : null;
  }

  #send(time, nMissed, picture) {
    if (!this.#link.isOpen) return;
    const { kind, name } = this.source;
    if (!this.isPaused) this.run ??= { name: this.#handlers.nameRun(name), nSent: 0, nTracked: 0, nDropped: 0 };
    const { run } = this;
    if (run) {
      const isDropped = kind === "camera" && this.#link.isBusy;
      if (kind === "video" && nMissed && !run.nDropped) this.#handlers.onFirstSkip();
      run.nDropped += nMissed + isDropped;
      if (isDropped) return;
      run.nSent += 1;
    }
    const caption = { source: run?.name ?? name, frame: run?.nSent ?? 1, time, photo: kind === "photo" };
    this.#link.send(picture ?? this.#capture(), caption, { run, isMirrored: kind === "camera" });
    this.update();
  }
}
