// The rows of the CSV. They are kept here, so that they outlive the server.

import { make } from "./dom.js";

const FRAMES_PER_BLOB = 500; // A browser can move a blob to disk, but not a string.

export class Recording {
  nRows = 0;
  isSaved = true;
  #header = null;
  #blobs = [];
  #texts = [];
  #names = new Set();

  // Rows of other columns cannot go on, so they are saved and cleared.
  setHeader(header) {
    if (header === this.#header) return;
    if (!this.isSaved) this.save();
    this.clear();
    this.#header = header;
  }

  // A name that no other run has: talk.mp4, then talk.mp4 (2).
  nameRun(name) {
    let unique = name;
    for (let n = 2; this.#names.has(unique); n++) unique = `${name} (${n})`;
    this.#names.add(unique);
    return unique;
  }

  add({ source, reply }) {
    this.#names.add(source); // Its run may have begun before the last clearing.
    this.#texts.push(reply.rows);
    if (this.#texts.length >= FRAMES_PER_BLOB) this.#blobs.push(new Blob(this.#texts.splice(0)));
    this.nRows += reply.default.faces.length || 1;
    this.isSaved = false;
  }

  save() {
    const href = URL.createObjectURL(new Blob([this.#header, ...this.#blobs, ...this.#texts], { type: "text/csv" }));
    make("a", { href, download: "facefit-live.csv" }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    this.isSaved = true;
  }

  clear() {
    this.nRows = 0;
    this.isSaved = true;
    this.#blobs = [];
    this.#texts = [];
    this.#names.clear();
  }
}
