// The message under the header. It takes room of its own, so that it covers no control.

import { byId, write } from "./dom.js";

const notice = byId("notice");
const text = notice.querySelector("p");
notice.querySelector("button").onclick = () => withdraw();

export function tell(message) {
  notice.hidden = false;
  write(text, message);
}

// Take away that message if it is showing, or whichever is.
export function withdraw(message = text.textContent) {
  if (message !== text.textContent) return;
  notice.hidden = true;
  write(text, "");
}
