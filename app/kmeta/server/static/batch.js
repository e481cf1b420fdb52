// Several dropped files, as a list with the faults first.

import * as api from "./api.js";
import { button, byId, counted, element, paragraph } from "./dom.js";
import { readFile } from "./files.js";
import { abandon, fill } from "./runs.js";
import { headline } from "./verdict.js";

const WORST_FIRST = ["bad", "refused", "open", "unchecked", "good"];
const card = byId("launches");

let chosenFile = null;
let showAgain = null;

async function judged(file) {
  try {
    const { text, bytes } = await readFile(file);
    if (!text && !bytes) return { file, look: "unchecked", text: "Not a launch" };
    const { doc } = await api.callOnBytes("decode", bytes ?? (await api.encode(text)));
    const result = await api.call("validate", { doc, device: byId("device").value || null });
    const { look, text: words } = headline(doc.kind, result);
    const codes = [...new Set(result.findings.map(({ code }) => code))];
    return { file, look, text: codes.length ? `${words} (${codes.join(", ")})` : words };
  } catch (refusal) {
    return { file, look: "refused", text: `Refused: ${refusal.message}` };
  }
}

function entry({ file, look, text }, open) {
  const choice = button(file.name, () => {
    card.querySelectorAll("button").forEach((one) => (one.ariaCurrent = one === choice ? "true" : null));
    chosenFile = file;
    open(file);
  });
  if (file === chosenFile) choice.ariaCurrent = "true";
  return element("li", {}, choice, element("span", { className: look }, text));
}

export function hideBatch() {
  abandon(card);
  card.hidden = true;
  showAgain = null;
}

// `open` shows one of the files.
export function showBatch(files, open) {
  showAgain = () => showBatch(files, open);
  return fill("launches", async (isLatest) => {
    const entries = [];
    // One at a time, so that a large folder does not fill the service's queue.
    for (const file of files) if (isLatest()) entries.push(await judged(file));
    entries.sort((one, other) => WORST_FIRST.indexOf(one.look) - WORST_FIRST.indexOf(other.look) || one.file.name.localeCompare(other.file.name));
    const count = (wanted) => entries.filter(({ look }) => look === wanted).length;
    const tally = `${counted(entries.length, "file")}: ${count("bad")} faulty, ${count("good")} valid`;
    return [paragraph(tally), element("ul", {}, ...entries.map((one) => entry(one, open)))];
  });
}

export const openWorst = () => card.querySelector("button").click();

byId("device").addEventListener("change", () => showAgain?.());
