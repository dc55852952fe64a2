// The figures, the list of faces and the plots beside the picture.

import { Plot, SECONDS } from "./plot.js";
import { AXIS_COLOURS } from "./view.js";

const METHODS = ["piefa", "plain"];
const REFRESH_MS = 60;
const byId = (id) => document.getElementById(id);
const degrees = (radians) => (radians * 180) / Math.PI;
const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;
const show = (id, value, decimals, unit = "") => {
  byId(id).textContent = Number.isFinite(value) ? value.toFixed(decimals) + unit : "–";
};

export class Panels {
  greeting = { openings: [], palette: [] };
  #history = [];
  #latest = null;
  #isDue = false;
  #plots;

  constructor() {
    const angle = (name, i) => ({ name, colour: AXIS_COLOURS[i], read: (face) => degrees(face.angles?.[i]) });
    const opening = (name, colour, column) => ({
      name,
      colour,
      read: (face) => face.openings[this.greeting.openings.indexOf(column)],
    });
    const eyes = [opening("right", "#ffd640", "right_eye_opening"), opening("left", "#bea0ff", "left_eye_opening")];
    this.#plots = [
      new Plot(byId("pose"), ["pitch", "yaw", "roll"].map(angle), [-60, -30, 0, 30, 60], "°"),
      new Plot(byId("eyes"), eyes, [0, 0.25, 0.5]),
      new Plot(byId("mouth"), [opening("", "#ff7ac8", "mouth_opening")], [0, 0.4, 0.8]),
    ];
    for (const event of ["resize", "change"]) addEventListener(event, () => this.#draw());
    this.#draw();
  }

  get method() {
    return byId("method").querySelector(":checked").value;
  }

  add(reply, { frame, time }, nDropped) {
    const first = reply[this.method].faces[0];
    const moment = { time, reply };
    for (const method of METHODS) moment[method] = first && nearest(reply[method].faces, first);
    this.#history = [...this.#history.filter((old) => frame > 1 && old.time > time - SECONDS), moment];
    this.#latest = { reply, frame, nDropped };
    if (!this.#isDue) setTimeout(() => this.#draw(), REFRESH_MS);
    this.#isDue = true;
  }

  #draw() {
    this.#isDue = false;
    for (const plot of this.#plots) plot.draw(this.#history, this.method);
    if (!this.#latest) return;
    const now = this.#history.at(-1).time;
    const recent = this.#history.filter(({ time }) => time > now - 2);
    show("rate", (recent.length - 1) / (now - recent[0].time), 0);
    show("tracked", this.#latest.frame, 0);
    show("dropped", this.#latest.nDropped, 0);
    for (const method of METHODS) {
      show(`${method}-time`, mean(recent.map(({ reply }) => reply[method].ms)), 2, " ms");
      show(`${method}-shake`, shake(recent.map((moment) => moment[method])), 2, " px");
    }
    const { faces } = this.#latest.reply[this.method];
    byId("faces").replaceChildren(...faces.map((face) => this.#row(face)));
    byId("nobody").hidden = faces.length > 0;
  }

  #row({ id, confidence, angles }) {
    const row = document.createElement("tr");
    row.style.setProperty("--colour", this.greeting.palette[id % this.greeting.palette.length]);
    const turns = angles?.map((angle) => `${Math.round(degrees(angle))}°`) ?? ["–", "–", "–"];
    for (const text of [id, `${Math.round(100 * confidence)}%`, ...turns]) row.insertCell().textContent = text;
    return row;
  }
}

// The two trackers number faces separately, so they are matched by place.
function nearest(faces, { box: [x0, y0, x1] }) {
  return faces.find(({ box }) => Math.hypot(box[0] - x0, box[1] - y0) < (x1 - x0) / 2);
}

// The mean distance of a point from midway between its places in the frames before and after.
function shake(faces) {
  const strays = faces.slice(1, -1).flatMap((face, i) => {
    const [before, after] = [faces[i], faces[i + 2]];
    if (!face || before?.id !== face.id || after?.id !== face.id) return [];
    const stray = (point, axis) => face.points[point][axis] - (before.points[point][axis] + after.points[point][axis]) / 2;
    return mean(face.points.map((_, point) => Math.hypot(stray(point, 0), stray(point, 1))));
  });
  return mean(strays);
}
