// Joins the parts. A frame goes from a source through the player and the link, to the recording and the panels.

import { Camera } from "./camera.js";
import { showControls } from "./controls.js";
import { all, byId, count } from "./dom.js";
import { openExample, openFile } from "./files.js";
import { Link } from "./link.js";
import { tell, withdraw, withdrawAll } from "./notice.js";
import { Panels } from "./panels.js";
import { Player } from "./player.js";
import { Recording } from "./recording.js";

const STOPPED = "The facefit server has stopped. Run “facefit live” again, and this page will reconnect.";
const STALLED = "The facefit server is not answering, so nothing is being recorded. Is it suspended in its terminal?";
const SKIPPED = "This browser has skipped some of the video’s frames. The command “facefit track” takes every one.";

const recording = new Recording();
const panels = new Panels();
const link = new Link({ onOpen, onResult, onStall, onClose });
const player = new Player(link, {
  nameRun: (name) => recording.nameRun(name),
  onChange,
  onFirstSkip: () => tell(SKIPPED),
  onFault: tell,
});
let nOpenRequests = 0;
let hiddenAt = null;

function onChange() {
  showControls(link, player, recording);
}

function onOpen(greeting) {
  withdraw(STOPPED);
  recording.setHeader(greeting.header);
  panels.setModel(greeting);
  player.update();
}

function onResult(result) {
  withdraw(STALLED);
  if (result.run) {
    result.run.nTracked += 1;
    recording.add(result);
  }
  player.update();
  leaveWelcome();
  panels.add(result);
}

function onStall() {
  tell(STALLED);
  onChange();
}

// The next server knows none of this one's ids, so the run is over.
function onClose(reason) {
  withdraw(STALLED);
  tell(reason ? `The server refused a frame: ${reason}.` : STOPPED);
  if (player.source?.kind === "video") player.interrupt();
  else player.close();
}

function leaveWelcome() {
  if (byId("welcome").hidden) return;
  byId("welcome").hidden = true;
  byId("workspace").hidden = byId("toolbar").hidden = false;
  byId(byId("play").hidden ? "save" : "play").focus({ preventScroll: true });
}

// What is playing goes on until the new source has opened, and also if that fails.
async function open(openSource) {
  if (!link.isOpen) return;
  const request = ++nOpenRequests;
  withdrawAll();
  try {
    const source = await openSource();
    if (request === nOpenRequests && link.isOpen) player.open(source);
    else source.close();
  } catch (error) {
    if (request === nOpenRequests) tell(error.message);
  }
}

function openFirst([file, ...others]) {
  if (!file) return;
  open(() => openFile(file));
  if (others.length && link.isOpen) tell(`The page takes one file at a time, and has taken “${file.name}”.`);
}

function clear() {
  recording.clear();
  onChange();
}

// A hidden tab gets no frames. A file waits, but a camera cannot.
function onVisibilityChange() {
  if (document.hidden) hiddenAt = performance.now();
  else if (player.isPlaying && player.source.kind === "camera") {
    const seconds = count(Math.ceil((performance.now() - hiddenAt) / 1000), "second");
    tell(`The camera was not tracked for ${seconds}, while this tab was hidden.`);
  }
  player.update();
}

for (const button of all(".camera")) button.onclick = () => open(Camera.open);
for (const button of all(".open")) button.onclick = () => byId("file").click();
byId("example").onclick = () => open(openExample);
byId("file").onchange = ({ target }) => {
  openFirst(target.files);
  target.value = "";
};
byId("play").onclick = () => player.toggle();
byId("replay").onclick = () => player.replay();
byId("stop").onclick = () => {
  player.close();
  document.querySelector("#toolbar .camera").focus();
};
byId("position").oninput = ({ target }) => player.seek(target.valueAsNumber);
byId("save").onclick = () => recording.save();
byId("clear").onclick = () => (recording.isSaved ? clear() : byId("confirm").showModal());
byId("discard").onclick = clear;

for (const kind of ["dragover", "dragleave", "drop"]) {
  addEventListener(kind, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dropping", kind === "dragover");
    if (kind === "drop") openFirst(event.dataTransfer.files);
  });
}
addEventListener("keydown", (event) => {
  if (event.key !== " " || event.target.closest("button, dialog") || byId("play").hidden) return;
  event.preventDefault();
  if (!event.repeat) byId("play").click();
});
addEventListener("beforeunload", (event) => recording.isSaved || event.preventDefault());
document.addEventListener("visibilitychange", onVisibilityChange);
