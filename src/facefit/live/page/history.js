// The last seconds of one run's results, and the figures that are taken from them.

export const SECONDS = 10;
const RECENT_SECONDS = 2;
const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

export class History {
  #moments = [];

  add({ frame, time, reply }) {
    const kept = frame === 1 ? [] : this.#moments.filter((moment) => moment.time > time - SECONDS);
    this.#moments = [...kept, { time, reply, arrival: performance.now() / 1000 }];
  }

  // [{time, face}] for one face id, and so for one person. The face is undefined where it is absent.
  track(tracker, id, moments = this.#moments) {
    return moments.map(({ time, reply }) => ({ time, face: reply[tracker]?.faces.find((face) => face.id === id) }));
  }

  // Frames a second, in real time.
  rate() {
    const { arrival: latest } = this.#moments.at(-1);
    const recent = this.#moments.filter(({ arrival }) => arrival > latest - RECENT_SECONDS);
    return (recent.length - 1) / (latest - recent[0].arrival);
  }

  milliseconds(tracker) {
    return mean(this.#recent().map(({ reply }) => reply[tracker]?.ms));
  }

  // The mean distance of a point from midway between its places in the frames before and after.
  shake(tracker, id) {
    const shapes = this.track(tracker, id, this.#recent()).map(({ face }) => face?.points);
    const strays = shapes.slice(1, -1).flatMap((shape, i) => {
      const [before, after] = [shapes[i], shapes[i + 2]];
      if (!before || !shape || !after) return [];
      const stray = (point, axis) => shape[point][axis] - (before[point][axis] + after[point][axis]) / 2;
      return mean(shape.map((_, point) => Math.hypot(stray(point, 0), stray(point, 1))));
    });
    return mean(strays);
  }

  #recent() {
    const { time: latest } = this.#moments.at(-1);
    return this.#moments.filter(({ time }) => time > latest - RECENT_SECONDS);
  }
}
