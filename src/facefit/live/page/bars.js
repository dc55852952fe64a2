// One face's expression as bars: its blendshapes, or its action units.

import { chosen, make, write } from "./dom.js";

const NOTES = {
  blendshapes: "Pairs are the person’s left and right.",
  actionUnits: "The probability that each is present.",
};
const UNIT_NAMES = {
  1: "inner brow raiser",
  2: "outer brow raiser",
  4: "brow lowerer",
  6: "cheek raiser",
  7: "lid tightener",
  12: "lip corner puller",
  15: "lip corner depressor",
  17: "chin raiser",
  23: "lip tightener",
  24: "lip pressor",
  25: "lips part",
  27: "mouth stretch",
  45: "blink",
};

// Columns with one label share a line.
const LABELS = {
  blendshapes: (column) => column.replace(/(Left|Right)$/, "").replace(/^(jaw|mouth)$/, "$1Left/Right"),
  actionUnits: (column) => {
    const unit = parseInt(column.slice(2));
    return `AU${unit} ${UNIT_NAMES[unit] ?? ""}`;
  },
};

export class Bars {
  #card;
  #model = null;
  #kind = null;
  #meters = [];

  constructor(card) {
    this.#card = card;
  }

  setModel(model) {
    this.#model = model;
    this.#kind = null;
  }

  // face: undefined while there is none.
  show(face) {
    if (this.#kind !== chosen("bars")) this.#build(chosen("bars"));
    for (const { meter, place } of this.#meters) {
      const value = face?.[this.#kind][place]?.toFixed(2) ?? null;
      if (value === meter.ariaValueNow) continue;
      Object.assign(meter, { ariaValueNow: value, title: `${meter.ariaLabel}: ${value ?? "unknown"}` });
      meter.firstChild.style.scale = `${value ?? 0} 1`;
    }
  }

  #build(kind) {
    const lines = new Map();
    this.#kind = kind;
    this.#meters = Object.entries(this.#model[kind]).map(([column, place]) => {
      const label = LABELS[kind](column);
      const meter = make("div", { role: "meter", ariaLabel: column, ariaValueMax: 1 }, make("div"));
      if (!lines.has(label)) lines.set(label, make("div", {}, make("span", {}, label)));
      lines.get(label).append(meter);
      return { meter, place };
    });
    const list = this.#card.querySelector("#bars");
    list.dataset.kind = kind;
    list.replaceChildren(...lines.values());
    this.#card.querySelector("fieldset").hidden = !lines.size;
    const note = lines.size ? NOTES[kind] : `The model ${this.#model.model} does not measure expression.`;
    write(this.#card.querySelector(".note"), note);
  }
}
