// Updates the status and the controls.

import { all, byId, count, write } from "./dom.js";

export function showControls(link, player, recording) {
  const [state, words] = describe(link, player);
  byId("status").dataset.state = state;
  write(byId("status"), words);
  for (const button of all(".camera, .open, #example")) button.disabled = !link.isOpen;
  write(byId("rows"), count(recording.nRows, "row"));
  byId("save").disabled = byId("clear").disabled = recording.nRows === 0;
  showTransport(link, player);
}

// "Tracking" is said only while frames come back.
function describe(link, player) {
  const { source, run } = player;
  if (!link.isOpen) return ["fault", "Not connected"];
  if (link.isStalled) return ["fault", "Waiting for the server"];
  if (!source) return ["idle", `Ready · model ${link.greeting.model}`];
  const name = run?.name ?? source.name;
  if (player.isPaused || (player.isPlaying && document.hidden)) return ["idle", `Paused ${name}`];
  if (source.isOver && link.isIdle) return ["idle", `Finished ${name}`];
  return run?.nTracked ? ["live", `Tracking ${name}`] : ["idle", `Starting ${name}`];
}

function showTransport(link, player) {
  const kind = player.source?.kind;
  byId("play").hidden = kind !== "video" && kind !== "camera";
  byId("stop").hidden = kind !== "camera";
  for (const id of ["replay", "position", "clock"]) byId(id).hidden = kind !== "video";
  for (const id of ["play", "replay", "position"]) byId(id).disabled = !link.isOpen;
  write(byId("play"), player.isPlaying ? "Pause" : "Play");
  if (kind !== "video") return;
  const { duration } = player.source.element;
  const isKnown = Number.isFinite(duration); // A browser's own recordings do not state theirs.
  const text = clock(player.time) + (isKnown ? ` / ${clock(duration)}` : "");
  Object.assign(byId("position"), { max: isKnown ? duration : 0, value: player.time, ariaValueText: text });
  write(byId("clock"), text);
}

function clock(seconds) {
  const tenths = Math.round(10 * seconds);
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
}
