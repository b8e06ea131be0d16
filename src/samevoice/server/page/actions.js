// Runs one action at a time, and shows how it goes beside the control that started it.

import { $ } from "./elements.js";

// Kept here, because they leave the document when the list that they stand in is drawn again.
const [feedback, status, problem, next] = ["feedback", "status", "problem", "next"].map($);

export let busy = false;
/** Sends "busy" when that changes, "refused" when the token is, and "changed" when the speakers may have. */
export const events = new EventTarget();
export const announce = (kind) => events.dispatchEvent(new Event(kind));

/** Show a message below the element `near`. `offer` is the text and the handler of a button beside it. */
export function say(near, { text = "", error = "", offer } = {}) {
  if (near.nextElementSibling !== feedback) near.after(feedback);
  status.textContent = text;
  problem.textContent = error;
  next.hidden = !offer;
  [next.textContent, next.onclick] = offer ?? ["", null];
  if (text || error) feedback.scrollIntoView({ block: "nearest" });
}

/** Take away the message, if it lies within `part` and is not about work in progress. */
export function clear(part = document) {
  if (!busy && part.contains(feedback)) say($("opening"));
}

/** Draw part of the page again. Its message goes back below the element with the same key, or below `home`. */
export function redraw(part, children, home) {
  const key = part.contains(feedback) ? feedback.previousElementSibling.dataset.key : undefined;
  part.replaceChildren(...children);
  if (!feedback.isConnected) {
    const same = [...part.querySelectorAll("[data-key]")].find((one) => one.dataset.key === key && one.checkVisibility?.() !== false);
    (same ?? home).after(feedback);
    feedback.scrollIntoView({ block: "nearest" });
  }
  announce("busy");
}

function setBusy(value) {
  busy = value;
  announce("busy");
}

/**
 * `work(signal, progress)` may return what `say` takes. `changes` marks work that alters the speakers,
 * and `explain(error)` may turn an error into what `say` takes.
 */
export async function act(near, doing, work, { changes = false, explain } = {}) {
  if (busy) return;
  const focused = document.activeElement;
  const controller = new AbortController();
  const cancelled = new Promise((_, reject) => controller.signal.addEventListener("abort", reject));
  const offer = ["Cancel", () => controller.abort()];
  const here = () => feedback.previousElementSibling; // `near` itself may be drawn again meanwhile
  setBusy(true);
  say(near, { text: doing, offer });
  try {
    const progress = (text) => say(here(), { text, offer });
    const outcome = await Promise.race([work(controller.signal, progress), cancelled]);
    say(here(), outcome);
  } catch (error) {
    if (controller.signal.aborted) {
      say(here(), { text: changes ? "Cancelled. The server may already have made the change." : "Cancelled." });
    } else if (error.status === 401) {
      say($("opening"));
      announce("refused");
    } else {
      say(here(), explain?.(error) ?? { error: error.message });
    }
    if (error.status === 404 && !changes) announce("changed");
  }
  setBusy(false);
  // A control loses the focus while it is disabled.
  if (document.activeElement === document.body) focused.focus({ preventScroll: true });
  if (changes) {
    announce("changed");
    feedback.scrollIntoView({ block: "nearest" }); // a result above it may have gone
  }
}
