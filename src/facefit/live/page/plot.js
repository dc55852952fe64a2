// Running plots of one face's measures, with their present values in the legends.

import { byId, degrees, figure, make, write } from "./dom.js";
import { SECONDS } from "./history.js";
import { AXIS_COLOURS } from "./view.js";

const [GUTTER, MARGIN] = [36, 7];
const LONGEST_STEP = 1.5; // In seconds. A line is not drawn across a longer gap between frames.
const [YELLOW, VIOLET, PINK] = ["#ffd640", "#bea0ff", "#ff7ac8"];
const [GRID, TICKS, UNDERLAY] = ["#28303c", "#9aa6b8", "#6b778a"];

export function makePlots(parent) {
  const angle = (name, i) => ({ name, colour: AXIS_COLOURS[i], read: (face) => degrees(face.angles[i]) });
  const gaze = (name, colour, i) => ({ name, colour, read: (face) => degrees(face.gazeAngles?.[i]) });
  const opening = (name, colour, column) => ({ name, colour, read: (face) => face.openings[column] });
  const openings = [
    opening("left", VIOLET, "left_eye_opening"),
    opening("right", YELLOW, "right_eye_opening"),
    opening("mouth", PINK, "mouth_opening"),
  ];
  return [
    new Plot(parent, "Head pose", ["pitch", "yaw", "roll"].map(angle), [-60, 0, 60], 0, "°"),
    new Plot(parent, "Gaze", [gaze("sideways", YELLOW, 0), gaze("down", VIOLET, 1)], [-40, 0, 40], 0, "°"),
    new Plot(parent, "Eyes and mouth", openings, [0, 0.4, 0.8], 2, ""),
  ];
}

class Plot {
  // series: [{name, colour, read(face)}]. ticks: from the lowest value shown to the highest.
  constructor(parent, title, series, ticks, decimals, unit) {
    const card = byId("plot").content.firstElementChild.cloneNode(true);
    Object.assign(this, { series, ticks, decimals, unit, canvas: card.querySelector("canvas") });
    write(card.querySelector(".title"), title);
    this.values = series.map(({ name, colour }) => {
      const key = make("span", {}, `${name} `, make("b"));
      key.style.setProperty("--colour", colour);
      card.querySelector(".legend").append(key);
      return key.lastChild;
    });
    parent.append(card);
  }

  // track, underlay: [{time, face}], as `History` gives them. The underlay is drawn in grey.
  draw(track, underlay) {
    const { time: now, face: latest } = track.at(-1);
    this.series.forEach(({ read }, i) => write(this.values[i], figure(latest && read(latest), this.decimals, this.unit)));

    const { clientWidth: width, clientHeight: height } = this.canvas;
    Object.assign(this.canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const pen = this.canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    const [low, high] = [this.ticks[0], this.ticks.at(-1)];
    const toX = (time) => width - 2 - ((now - time) / SECONDS) * (width - 2 - GUTTER);
    const toY = (value) => MARGIN + (height - 2 * MARGIN) * Math.min(Math.max((high - value) / (high - low), 0), 1);

    Object.assign(pen, { font: "11px system-ui, sans-serif", textAlign: "right", lineJoin: "round", lineCap: "round" });
    for (const tick of this.ticks) {
      pen.fillStyle = GRID;
      pen.fillRect(GUTTER, Math.round(toY(tick)), width, 1);
      pen.fillStyle = TICKS;
      pen.fillText(figure(tick, tick % 1 ? 1 : 0, this.unit), GUTTER - 6, toY(tick) + 4);
    }
    pen.lineWidth = track.length > 1 ? 1.6 : 4; // A photo has only dots.
    for (const { read } of this.series) drawLine(pen, underlay, read, toX, toY, UNDERLAY);
    for (const { read, colour } of this.series) drawLine(pen, track, read, toX, toY, colour);
  }
}

function drawLine(pen, track, read, toX, toY, colour) {
  pen.strokeStyle = colour;
  pen.beginPath();
  let lastTime = -Infinity;
  for (const { time, face } of track) {
    const value = face && read(face);
    if (!Number.isFinite(value)) {
      lastTime = -Infinity;
      continue;
    }
    const [x, y] = [toX(time), toY(value)];
    if (time - lastTime > LONGEST_STEP) pen.moveTo(x - 0.1, y); // So a lone value is a dot.
    pen.lineTo(x, y);
    lastTime = time;
  }
  pen.stroke();
}
