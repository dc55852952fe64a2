// The message under the header. It takes room of its own, so that it covers no control.

import { byId, write } from "./dom.js";

const notice = byId("notice");
const messages = new Set(); // The newest is shown. When that is withdrawn, the one before comes back.
notice.querySelector("button").onclick = () => withdrawAll();

export function tell(message) {
  messages.delete(message);
  messages.add(message);
  show();
}

export function withdraw(message) {
  if (messages.delete(message)) show();
}

export function withdrawAll() {
  messages.clear();
  show();
}

function show() {
  notice.hidden = messages.size === 0;
  write(notice.querySelector("p"), [...messages].at(-1) ?? "");
}
