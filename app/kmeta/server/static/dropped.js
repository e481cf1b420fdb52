// Showing dropped files, each in the way that suits what it holds.

import * as api from "./api.js";
import { hideBatch, openWorst, showBatch } from "./batch.js";
import * as cards from "./cards.js";
import { byId } from "./dom.js";
import { replaceText } from "./editor.js";
import { isSource, looseText, readFile } from "./files.js";
import { documentText } from "./json.js";
import { launchForm } from "./launch_form.js";
import { keepSource } from "./listing.js";
import { mistake } from "./refusal.js";
import { closeForm, current, openForm, outdate, revealAnswers, run, show, showEditor, startAfresh, startForm } from "./shown.js";

// A text box with a whole library's kernels in it would freeze the page.
const MAX_EDITED_KERNELS = 200;
const MAX_EDITED_BYTES = 2 ** 20;

const fitsEditor = (doc, bytes) => (doc.kernels?.length ?? 0) <= MAX_EDITED_KERNELS && (bytes?.length ?? 0) <= MAX_EDITED_BYTES;
const tooLarge = (name) => `“${name}” is too large for the editor. You can still download it.`;

function showRead(doc, bytes, name) {
  const fits = fitsEditor(doc, bytes);
  startAfresh(fits ? documentText(doc) : "");
  return show(doc, bytes, fits ? "" : tooLarge(name));
}

async function showBlob(bytes, name, isLatest) {
  closeForm();
  outdate();
  try {
    const { doc } = await api.callOnBytes("decode", bytes);
    if (isLatest()) await showRead(doc, bytes, name);
  } catch (refusal) {
    const isDamaged = refusal.code === "malformed_blob";
    if (isLatest()) await show(null, isDamaged ? bytes : null, `“${name}” could not be read. Your text is unchanged.`);
    if (!isDamaged) throw refusal;
  }
}

// A launch is written out again with its code last. Other text stays as it is.
async function showText(text, name, isLatest) {
  outdate();
  const bytes = await api.encode(text).catch(() => null);
  const doc = bytes && (await api.callOnBytes("decode", bytes)).doc;
  if (!isLatest()) return;
  if (doc?.kind === "launch") return showRead(doc, bytes, name);
  startAfresh(text);
  return showEditor(isLatest);
}

// Shows what a form describes. With no launch, that is the module that it is for, if any.
function showFromForm(launch, module, name) {
  return run(async (isLatest) => {
    outdate();
    try {
      const bytes = launch && (await api.encode(documentText(launch)));
      const doc = launch ? (await api.callOnBytes("decode", bytes)).doc : module;
      if (!isLatest()) return;
      const fits = doc && fitsEditor(doc, bytes);
      replaceText(fits ? documentText(doc) : "");
      await show(doc, bytes, doc && !fits ? tooLarge(name) : "", module);
    } catch (refusal) {
      if (isLatest()) await show(null, null);
      throw refusal;
    }
  });
}

async function showCode(code, module, name) {
  if (!module) startAfresh("");
  const shown = module ? showRead(module, null, name) : show(null, null);
  const mine = startForm();
  let isLaunched = false;
  const follow = (launch) => {
    if (openForm === mine && (launch || isLaunched)) showFromForm(launch, module, name);
    isLaunched = Boolean(launch);
  };
  const [form] = await Promise.all([launchForm(code, follow, () => follow(null)), shown]);
  if (openForm !== mine) return;
  if (!form && !module) throw mistake(`“${name}” holds no kernel that can be checked.`);
  byId("form").querySelector(".answer").replaceChildren(form ?? "");
  byId("form").hidden = !form;
}

async function showReport(report, name, isLatest) {
  if (!current) await showEditor(isLatest);
  const obstacle = byId("locate").hidden && (await cards.reportObstacle(report));
  if (!isLatest()) return;
  if (obstacle) throw mistake(`“${name}” cannot be placed as a fault report: ${obstacle}.`);
  byId("locate").elements.addresses.value = report;
  await cards.showLocations();
  byId("locate").scrollIntoView({ block: "nearest" });
}

// The last verdict goes, or it would be taken for the refused file's.
async function refuseFile(refusal, name) {
  closeForm();
  outdate();
  await show(null, null, `“${name}” was not checked. Your text is unchanged.`);
  throw refusal;
}

async function showFile(file, isLatest) {
  const content = await readFile(file).catch((refusal) => isLatest() && refuseFile(refusal, file.name));
  if (!isLatest()) return;
  const { text, bytes, code, module = null, report } = content;
  if (report) return showReport(report, file.name, isLatest);
  if (bytes) return showBlob(bytes, file.name, isLatest).then(() => current && revealAnswers());
  await (code ? showCode(code, module, file.name) : showText(text, file.name, isLatest));
  revealAnswers();
}

async function showSources(names, isLatest) {
  if (current && (await cards.showSources(names))) return byId("accesses").scrollIntoView({ block: "nearest" });
  const cure = "Save a launch with “kmeta check FILE … -o launch.json” or “pytest --kmeta --kmeta-save DIR”, and drop that";
  const refusal = mistake(`“${names[0]}” is source code, which the service does not compile. ${cure}.`);
  // A form that is half filled in is worth keeping.
  if (openForm) throw refusal;
  if (isLatest()) await refuseFile(refusal, names[0]);
}

export function loadFiles(all) {
  const [sources, files] = [all.filter(isSource), all.filter((file) => !isSource(file))];
  return run(async (isLatest) => {
    for (const file of sources) keepSource(file.name, await looseText(file));
    if (!isLatest()) return;
    if (!files.length) return showSources(sources.map(({ name }) => name), isLatest);
    hideBatch();
    if (files.length === 1) return showFile(files[0], isLatest);
    closeForm();
    outdate();
    await showBatch(files, (file) => run((isChosen) => showFile(file, isChosen)));
    if (isLatest()) openWorst();
  });
}
