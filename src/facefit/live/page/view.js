// A frame with its faces drawn on it.

const INK = "#10141a";
export const AXIS_COLOURS = ["#ff8a7a", "#2ef0be", "#60beff"]; // Of x, y and z, and so of pitch, yaw and roll.

// The frame is the very one that was tracked, so the points never trail the picture.
export function drawView(canvas, frame, faces, { lines, palette }, mirrored) {
  const fit = Math.min(canvas.clientWidth / frame.width, canvas.clientHeight / frame.height);
  const zoom = Math.min(fit * devicePixelRatio, 1920 / frame.width);
  const [width, height] = [frame.width, frame.height].map((side) => Math.round(side * zoom));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const pen = canvas.getContext("2d", { alpha: false });
  pen.setTransform(mirrored ? -1 : 1, 0, 0, 1, mirrored ? width : 0, 0);
  pen.drawImage(frame, 0, 0, width, height);
  pen.resetTransform();
  pen.lineCap = pen.lineJoin = "round";

  const place = ([x, y]) => [(mirrored ? frame.width - x - 0.5 : x + 0.5) * zoom, (y + 0.5) * zoom];
  const unit = zoom / fit; // One pixel of the page.
  for (const face of faces) {
    const colour = palette[face.id % palette.length];
    const [[xa, top], [xb, bottom]] = [place(face.box), place(face.box.slice(2))];
    const size = Math.sqrt(Math.abs(xb - xa) * (bottom - top));
    drawPoints(pen, face.points.map(place), face.seen, lines, Math.max(size / 80, 1.5 * unit), colour);
    const text = `id ${face.id} · ${Math.round(100 * face.confidence)}%`;
    drawTag(pen, text, Math.min(xa, xb), top - size / 8, unit, colour);
    if (face.angles) drawAxes(pen, face.angles, Math.max(xa, xb) + size / 5, top, size / 5, unit, mirrored);
  }
}

function drawPoints(pen, points, seen, lines, radius, colour) {
  pen.strokeStyle = pen.fillStyle = colour;
  pen.lineWidth = radius / 2;
  pen.globalAlpha = 0.65;
  pen.beginPath();
  for (const line of lines) line.forEach((index, i) => pen[i ? "lineTo" : "moveTo"](...points[index]));
  pen.stroke();
  Object.assign(pen, { strokeStyle: `${INK}90`, lineWidth: radius * 0.7 });
  points.forEach(([x, y], index) => {
    pen.globalAlpha = seen[index] ? 1 : 0.3;
    pen.beginPath();
    pen.arc(x, y, radius, 0, 2 * Math.PI);
    pen.stroke();
    pen.fill();
  });
  pen.globalAlpha = 1;
}

function drawTag(pen, text, left, bottom, unit, colour) {
  pen.font = `600 ${12 * unit}px system-ui, sans-serif`;
  const [width, height] = [pen.measureText(text).width + 14 * unit, 20 * unit];
  const [x, y] = [Math.max(Math.min(left, pen.canvas.width - width), 0), Math.max(bottom - height, 0)];
  pen.fillStyle = colour;
  pen.beginPath();
  pen.roundRect(x, y, width, height, 6 * unit);
  pen.fill();
  pen.fillStyle = INK;
  pen.fillText(text, x + 7 * unit, y + 14.5 * unit);
}

// The head's sideways, upward and forward directions, from the columns of R = Rx·Ry·Rz.
function drawAxes(pen, angles, x, y, length, unit, mirrored) {
  const [[sx, sy, sz], [cx, cy, cz]] = [angles.map(Math.sin), angles.map(Math.cos)];
  const axes = [
    [cy * cz, cx * sz + sx * sy * cz],
    [cy * sz, sx * sy * sz - cx * cz],
    [-sy, sx * cy],
  ];
  pen.lineWidth = 2.5 * unit;
  axes.forEach(([dx, dy], axis) => {
    pen.strokeStyle = AXIS_COLOURS[axis];
    pen.beginPath();
    pen.moveTo(x, y);
    pen.lineTo(x + length * (mirrored ? -dx : dx), y + length * dy);
    pen.stroke();
  });
}
