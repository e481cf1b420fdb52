// Answers come late and out of order. Each part of the page takes only those of its latest run.

import { byId } from "./dom.js";

const latestRun = new Map();

function askForToken() {
  const form = byId("token-form");
  form.hidden = false;
  if (byId("token").value) form.querySelector(".refusal").textContent = "The service did not accept this token.";
  byId("token").focus();
}

export function refuse(part, refusal) {
  if (refusal.code === "unauthorized") return askForToken();
  part.querySelector(".refusal").textContent = refusal.message;
  const name = refusal.path?.split("/")[1];
  part.querySelectorAll("[name]").forEach((field) => {
    if (name && (field.name === name || field.dataset.also === name)) field.setAttribute("aria-invalid", "true");
  });
}

// Whatever the part still waits for is dropped when it comes.
export const abandon = (part) => latestRun.delete(part);

// `work` gets a test of whether it is still the part's latest run.
export async function attempt(part, work) {
  const run = Symbol();
  const isLatest = () => latestRun.get(part) === run;
  latestRun.set(part, run);
  part.querySelector(".refusal").textContent = "";
  part.querySelectorAll("[aria-invalid]").forEach((field) => field.removeAttribute("aria-invalid"));
  try {
    await work(isLatest);
  } catch (refusal) {
    if (isLatest()) refuse(part, refusal);
  }
}

// Fills a card with the nodes that `work` gives. Null, or an operation that does not apply to the
// kind, hides the card. Until then its old answer is dimmed.
export function fill(id, work) {
  const card = byId(id);
  const answer = card.querySelector(".answer");
  return attempt(card, async (isLatest) => {
    let nodes = [];
    answer.inert = true;
    try {
      nodes = await work(isLatest);
    } catch (refusal) {
      if (refusal.code !== "unsupported" || refusal.path !== "/doc") throw refusal;
      nodes = null;
    } finally {
      if (isLatest()) {
        card.hidden = nodes === null;
        answer.replaceChildren(...(nodes ?? []));
        answer.inert = false;
      }
    }
  });
}
