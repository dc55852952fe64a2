// A frame with its faces drawn on it.

const INK = "#10141a";
const NO_ID_COLOUR = "#c4ccd8";
const WIDEST = 1920; // In pixels. A wider canvas is slow to draw.
export const AXIS_COLOURS = ["#ff8a7a", "#2ef0be", "#60beff"]; // Of x, y and z, and so of pitch, yaw and roll.

// A face has no id if only the unadapted tracker follows it.
export const colourOf = ({ id }, { palette }) => (id === null ? NO_ID_COLOUR : palette[id % palette.length]);
export const nameOf = ({ id, person }) => (id === null ? "not saved" : `face ${id} · person ${person}`);
const isKnown = (values) => values?.every(Number.isFinite);

// The picture is the very one that was tracked, so the points never trail it.
export function drawView(canvas, { picture, isMirrored, photo }, faces, model) {
  const fit = Math.min(canvas.clientWidth / picture.width, canvas.clientHeight / picture.height);
  const zoom = Math.min(fit * devicePixelRatio, WIDEST / picture.width);
  const [width, height] = [picture.width, picture.height].map((side) => Math.round(side * zoom));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const pen = canvas.getContext("2d", { alpha: false });
  pen.setTransform(isMirrored ? -1 : 1, 0, 0, 1, isMirrored ? width : 0, 0);
  pen.imageSmoothingQuality = photo ? "high" : "low";
  pen.drawImage(picture.canvas, 0, 0, width, height);
  pen.lineCap = pen.lineJoin = "round";

  const scale = zoom / picture.shrink;
  const place = ([x, y]) => [(x + 0.5) * scale, (y + 0.5) * scale];
  const unit = zoom / fit; // One pixel of the page.
  const tags = faces.map((face) => {
    const [[left, top], [right, bottom]] = [place(face.box), place(face.box.slice(2))];
    const [size, colour] = [Math.sqrt((right - left) * (bottom - top)), colourOf(face, model)];
    const radius = Math.max(size / 100, unit);
    drawPoints(pen, face.points.map(place), face.seen, model.lines, radius, colour);
    face.irises.forEach((iris, eye) => {
      if (isKnown(iris)) drawEye(pen, place(iris), iris[2] * scale, face.gaze?.[eye], size, radius);
    });
    const beside = isMirrored ? left - size / 4 : right + size / 4;
    if (isKnown(face.angles)) drawAxes(pen, face.angles, beside, top + size / 5, size / 5, radius * 1.3);
    const middle = (left + right) / 2;
    const text = size > 60 * unit ? nameOf(face) : `${face.id ?? "?"}`;
    return [text, isMirrored ? width - middle : middle, top - size / 8, colour];
  });
  pen.resetTransform(); // Text is never mirrored.
  for (const tag of tags) drawTag(pen, ...tag, unit);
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

// The iris, and an arrow along the gaze that is foreshortened from the face's size.
function drawEye(pen, [x, y], irisRadius, gaze, size, lineWidth) {
  Object.assign(pen, { strokeStyle: "white", lineWidth: lineWidth * 0.7 });
  pen.beginPath();
  pen.arc(x, y, irisRadius, 0, 2 * Math.PI);
  pen.stroke();
  if (!isKnown(gaze)) return;
  const [dx, dy] = [size * gaze[0], size * gaze[1]];
  const [angle, barb] = [Math.atan2(dy, dx), Math.min(Math.hypot(dx, dy) / 3, size / 16)];
  pen.lineWidth = lineWidth;
  pen.beginPath();
  pen.moveTo(x, y);
  pen.lineTo(x + dx, y + dy);
  for (const turn of [-0.5, 0.5]) {
    pen.moveTo(x + dx, y + dy);
    pen.lineTo(x + dx - barb * Math.cos(angle + turn), y + dy - barb * Math.sin(angle + turn));
  }
  pen.stroke();
}

// The head's sideways, upward and forward directions, from the columns of R = Rx·Ry·Rz.
function drawAxes(pen, angles, x, y, length, lineWidth) {
  const [[sx, sy, sz], [cx, cy, cz]] = [angles.map(Math.sin), angles.map(Math.cos)];
  const axes = [
    [cy * cz, cx * sz + sx * sy * cz],
    [cy * sz, sx * sy * sz - cx * cz],
    [-sy, sx * cy],
  ];
  pen.lineWidth = lineWidth;
  axes.forEach(([dx, dy], axis) => {
    pen.strokeStyle = AXIS_COLOURS[axis];
    pen.beginPath();
    pen.moveTo(x, y);
    pen.lineTo(x + length * dx, y + length * dy);
    pen.stroke();
  });
}

function drawTag(pen, text, middle, bottom, colour, unit) {
  pen.font = `600 ${12 * unit}px system-ui, sans-serif`;
  const [width, height] = [pen.measureText(text).width + 14 * unit, 20 * unit];
  const [x, y] = [Math.max(Math.min(middle - width / 2, pen.canvas.width - width), 0), Math.max(bottom - height, 0)];
  pen.fillStyle = colour;
  pen.beginPath();
  pen.roundRect(x, y, width, height, 6 * unit);
  pen.fill();
  pen.fillStyle = INK;
  pen.fillText(text, x + 7 * unit, y + 14.5 * unit);
}
