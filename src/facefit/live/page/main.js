// The page's controls, and the way of a frame: source -> link -> view, panels and table.

import { Link } from "./link.js";
import { Panels } from "./panels.js";
import { Source } from "./source.js";
import { drawView } from "./view.js";

const ROWS_PER_BLOB = 500; // A browser can move a blob to disk, but not a string.
const byId = (id) => document.getElementById(id);

const panels = new Panels();
const link = new Link({ onOpen, onResult, onClose });
let source = null;
let nSent = 0;
let nDropped = 0;
let table = { header: null, blobs: [], rows: [], isSaved: true };

function onOpen(greeting) {
  panels.greeting = greeting;
  if (greeting.header !== table.header) {
    if (!table.isSaved) save(); // The server has come back with other columns.
    table = { header: greeting.header, blobs: [], rows: [], isSaved: true };
  }
  settle();
}

function onClose(reason) {
  stop(reason || "The facefit server has stopped. Run “facefit live” again, and this page will reconnect.");
}

function start(file) {
  if (!link.isOpen) return;
  source?.stop();
  nSent = 0;
  source = new Source(file, onFrame, stop);
  settle();
}

function stop(message) {
  source?.stop();
  source = null;
  settle(message);
}

function onFrame(video, time, nPresented) {
  if (link.offer(video, { source: source.name, frame: nSent + 1, time, method: panels.method })) nSent += 1;
  nDropped = Math.max(nPresented - nSent, 0);
}

function onResult(reply, caption, frame) {
  table.rows.push(reply.rows);
  if (table.rows.length >= ROWS_PER_BLOB) table.blobs.push(new Blob(table.rows.splice(0)));
  table.isSaved = byId("save").disabled = byId("view").hidden = false;
  byId("welcome").hidden = true;
  panels.add(reply, caption, nDropped);
  if (source) drawView(byId("view"), frame, reply[panels.method].faces, panels.greeting, source.isCamera);
}

function save() {
  const href = URL.createObjectURL(new Blob([table.header, ...table.blobs, ...table.rows], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: "facefit-live.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  table.isSaved = true;
}

// Bring the controls into line with what is going on.
function settle(message) {
  byId("message").textContent = message ?? "";
  byId("message").hidden = !message;
  for (const id of ["begin", "camera", "open"]) byId(id).disabled = !link.isOpen;
  byId("stop").disabled = !source;
  const doing = source ? `Tracking ${source.isCamera ? "the camera" : source.name}` : "Ready";
  byId("status").textContent = link.isOpen ? `${doing} · model ${panels.greeting.model}` : "Not connected";
}

byId("begin").onclick = byId("camera").onclick = () => start(null);
byId("open").onclick = () => byId("file").click();
byId("stop").onclick = () => stop();
byId("save").onclick = save;
byId("file").onchange = ({ target }) => {
  if (target.files.length) start(target.files[0]);
  target.value = "";
};
for (const kind of ["dragover", "dragleave", "drop"]) {
  addEventListener(kind, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dropping", kind === "dragover");
    if (kind === "drop" && event.dataTransfer.files.length) start(event.dataTransfer.files[0]);
  });
}
addEventListener("beforeunload", (event) => table.isSaved || event.preventDefault());
