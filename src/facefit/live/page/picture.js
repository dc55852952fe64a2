// A source's present frame, as a canvas that is no larger than the server takes.

import { make } from "./dom.js";

const spareCanvases = []; // A new one for each frame would keep the browser collecting garbage.

export class Picture {
  // element: a video or an image. `shrink` is its own width over the picture's.
  constructor(element, longestSides) {
    const isPhoto = element instanceof HTMLImageElement;
    const size = isPhoto ? [element.naturalWidth, element.naturalHeight] : [element.videoWidth, element.videoHeight];
    this.shrink = Math.max(Math.max(...size) / longestSides[isPhoto ? "photo" : "frame"], 1);
    const [width, height] = size.map((side) => Math.round(side / this.shrink) || 1);
    const canvas = spareCanvases.pop() ?? make("canvas");
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const pen = canvas.getContext("2d", { alpha: false, willReadFrequently: true });
    pen.fillStyle = "white"; // What facefit puts behind a transparent picture.
    pen.fillRect(0, 0, width, height);
    pen.imageSmoothingQuality = isPhoto ? "high" : "low";
    pen.drawImage(element, 0, 0, width, height);
    Object.assign(this, { canvas, width, height });
  }

  toGrey() {
    const rgba = this.canvas.getContext("2d").getImageData(0, 0, this.width, this.height).data;
    const grey = new Uint8Array(this.width * this.height);
    for (let i = 0; i < grey.length; i++) {
      grey[i] = (77 * rgba[4 * i] + 150 * rgba[4 * i + 1] + 29 * rgba[4 * i + 2] + 128) >> 8;
    }
    return grey;
  }

  // Let a later picture have the canvas.
  release() {
    spareCanvases.push(this.canvas);
  }
}
