// A photo, as a source of one frame. See `Player` for what every source has.

import { make } from "./dom.js";

export class Photo {
  kind = "photo";
  isOver = true;

  static async open(url, name) {
    const element = make("img", { src: url });
    await element.decode();
    return Object.assign(new Photo(), { element, name });
  }

  start({ onFrame }) {
    onFrame(0, 0);
  }

  run() {}

  close() {
    URL.revokeObjectURL(this.element.src);
  }
}
