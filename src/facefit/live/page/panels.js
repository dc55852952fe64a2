// Shows the latest result: the picture at once, and the panels around it a few times a second.

import { Bars } from "./bars.js";
import { all, byId, chosen, count, figure, write } from "./dom.js";
import { FaceList } from "./faces.js";
import { History } from "./history.js";
import { makePlots } from "./plot.js";
import { colourOf, drawView, nameOf } from "./view.js";

const REFRESH_MS = 80;

export class Panels {
  #model = null;
  #result = null;
  #history = new History();
  #faces = new FaceList(byId("faces"));
  #bars = new Bars(byId("expression"));
  #plots = makePlots(byId("plots"));
  #timer = null;

  constructor() {
    byId("workspace").addEventListener("change", () => this.#redraw());
    new ResizeObserver(() => this.#redraw()).observe(byId("stage"));
  }

  setModel(model) {
    this.#result = null; // It may be another model's, with other points.
    this.#model = model;
    this.#bars.setModel(model);
  }

  add(result) {
    this.#result?.picture.release();
    this.#result = result;
    this.#history.add(result);
    this.#faces.follow(result.reply.default.faces, result.frame === 1);
    this.#drawPicture();
    if (result.frame === 1) this.#drawPanels();
    else this.#timer ??= setTimeout(() => this.#drawPanels(), REFRESH_MS);
  }

  get #tracker() {
    return this.#result.photo ? "default" : chosen("tracker");
  }

  #redraw() {
    if (!this.#result) return;
    this.#drawPicture();
    this.#drawPanels();
  }

  #drawPicture() {
    drawView(byId("view"), this.#result, this.#result.reply[this.#tracker].faces, this.#model);
    byId("badge").hidden = this.#tracker === "default";
  }

  #drawPanels() {
    this.#timer = null;
    if (!this.#result) return;
    const [history, tracker, { subject }] = [this.#history, this.#tracker, this.#faces];
    this.#faces.show(this.#result.reply[tracker].faces, this.#model);
    for (const label of all(".subject")) {
      write(label, subject ? nameOf(subject) : "");
      if (subject) label.style.color = colourOf(subject, this.#model);
    }
    const track = history.track(tracker, subject?.id);
    const underlay = tracker === "default" ? [] : history.track("default", subject?.id);
    this.#bars.show(track.at(-1).face);
    for (const plot of this.#plots) plot.draw(track, underlay);

    byId("comparison").querySelector("fieldset").disabled = this.#result.photo;
    for (const name of ["default", "unadapted"]) {
      write(byId(`${name}-time`), figure(history.milliseconds(name), 1, " ms"));
      write(byId(`${name}-shake`), figure(history.shake(name, subject?.id), 2, " px"));
    }
    write(byId("frames"), this.#describeFrames());
  }

  #describeFrames() {
    const { run, photo, frame, reply } = this.#result;
    if (photo) return `${count(reply.default.faces.length, "face")} in this photo`;
    if (!run) return "Play begins a new run here";
    const rate = figure(this.#history.rate(), 0, " fps");
    return [count(frame, "frame"), ...(run.nDropped ? [`${run.nDropped} dropped`] : []), rate].join(" · ");
  }
}
