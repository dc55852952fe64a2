// The list of faces, and the choice of the one that the bars and plots show.

import { byId, degrees, figure, make, write } from "./dom.js";
import { colourOf } from "./view.js";

export class FaceList {
  subject = null; // The chosen face, as it was last seen.
  #body;
  #rows = new Map(); // By face id. A row lasts as long as its face, so that it keeps the focus.
  #chosenPerson = null;

  constructor(card) {
    this.#body = card.querySelector("tbody");
  }

  // Keep to the person whom the user chose, whenever they are there, and else to the face so far.
  follow(faces, isNewRun) {
    if (isNewRun) this.subject = this.#chosenPerson = null;
    this.subject =
      faces.find(({ person }) => person === this.#chosenPerson) ??
      faces.find(({ id }) => id === this.subject?.id) ??
      faces[0] ??
      this.subject;
  }

  show(allFaces, model) {
    const faces = allFaces.filter(({ id }) => id !== null);
    const ids = new Set(faces.map(({ id }) => id));
    for (const [id, row] of this.#rows) {
      if (ids.has(id)) continue;
      row.remove();
      this.#rows.delete(id);
    }
    for (const face of faces) this.#fill(this.#rows.get(face.id) ?? this.#addRow(face.id), face, model);
    byId("nobody").hidden = allFaces.length > 0;
  }

  #addRow(id) {
    const choice = make("input", { type: "radio", name: "face", ariaLabel: `Face ${id}` });
    const row = make("tr", {}, make("td", {}, choice, `${id}`), make("td"), make("td"), make("td"));
    row.onclick = ({ target }) => target === choice || choice.click();
    const next = Math.min(...[...this.#rows.keys()].filter((other) => other > id));
    this.#body.insertBefore(row, this.#rows.get(next) ?? null);
    this.#rows.set(id, row);
    return row;
  }

  #fill(row, face, model) {
    const choice = row.querySelector("input");
    choice.checked = face.id === this.subject?.id;
    choice.onchange = () => ([this.subject, this.#chosenPerson] = [face, face.person]);
    row.style.setProperty("--colour", colourOf(face, model));
    const texts = [`${face.person}`, figure(100 * face.confidence, 0, "%"), figure(degrees(face.angles[1]), 0, "°")];
    texts.forEach((text, i) => write(row.cells[i + 1], text));
  }
}
