// A running plot of some measures of one face.

export const SECONDS = 10;
const GUTTER = 34;

export class Plot {
  // series: [{name, colour, read(face)}]. ticks: from the lowest value shown to the highest.
  constructor(figure, series, ticks, unit = "") {
    Object.assign(this, { series, ticks, unit, canvas: figure.querySelector("canvas") });
    for (const { name, colour } of series.filter(({ name }) => name)) {
      const key = Object.assign(document.createElement("span"), { textContent: name });
      key.style.setProperty("--colour", colour);
      figure.querySelector("figcaption").append(key);
    }
  }

  // history: [{time, piefa: face, plain: face}], where a face is undefined while there is none.
  draw(history, method) {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    Object.assign(this.canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const pen = this.canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    const [low, high, now] = [this.ticks[0], this.ticks.at(-1), history.at(-1)?.time];
    const toX = (time) => width - ((now - time) / SECONDS) * (width - GUTTER);
    const toY = (value) => 7 + (height - 14) * Math.min(Math.max((high - value) / (high - low), 0), 1);

    Object.assign(pen, { font: "11px system-ui, sans-serif", textAlign: "right", lineJoin: "round" });
    for (const tick of this.ticks) {
      pen.fillStyle = "#28303c";
      pen.fillRect(GUTTER, Math.round(toY(tick)), width, 1);
      pen.fillStyle = "#94a0b2";
      pen.fillText(tick + this.unit, GUTTER - 8, toY(tick) + 4);
    }
    for (const shown of [method === "piefa" ? "plain" : "piefa", method]) {
      for (const { colour, read } of this.series) {
        Object.assign(pen, shown === method ? { strokeStyle: colour, lineWidth: 1.6 } : { strokeStyle: "#566173" });
        pen.beginPath();
        let joined = false;
        for (const moment of history) {
          const value = moment[shown] && read(moment[shown]);
          if (Number.isFinite(value)) pen[joined ? "lineTo" : "moveTo"](toX(moment.time), toY(value));
          joined = Number.isFinite(value);
        }
        pen.stroke();
      }
    }
  }
}
