// Choosing the document on show: from the editor, an example or a file.

import * as api from "./api.js";
import { hideBatch, openWorst, showBatch } from "./batch.js";
import * as cards from "./cards.js";
import { byId, onSubmit } from "./dom.js";
import { bringBack, editor, replaceText, restoreText } from "./editor.js";
import { EXAMPLES } from "./examples.js";
import { isSource, looseText, readFile } from "./files.js";
import { documentText } from "./json.js";
import { launchForm } from "./launch_form.js";
import { keepSource } from "./listing.js";
import { mistake } from "./refusal.js";
import { abandon, attempt, refuse } from "./runs.js";

// A text box with a whole library's kernels in it would freeze the page.
const MAX_EDITED_KERNELS = 200;
const MAX_EDITED_BYTES = 2 ** 20;

const source = byId("source");
const results = byId("results");

// The document that the cards are about, with its blob and the binary that it is from.
// Null while they are about no document.
let current = null;
// Stands for the dropped code whose form is open, so that an earlier form's calls are ignored.
let openForm = null;

function setCurrent(next, { isStale = false } = {}) {
  current = next;
  byId("save-blob").disabled = byId("save-json").disabled = next === null;
  results.inert = isStale;
}

// What is on show no longer belongs to the text, so it must not look current.
function outdate() {
  cards.abandonCards();
  setCurrent(null, { isStale: true });
}

function run(work) {
  return attempt(source, async (isLatest) => {
    results.ariaBusy = "true";
    try {
      await work(isLatest);
    } finally {
      if (isLatest()) results.ariaBusy = "false";
    }
  });
}

function show(doc, bytes, caption = "", binary = null) {
  setCurrent(doc && { doc, bytes, caption, binary });
  byId("caption").textContent = caption;
  return cards.showCards(doc, bytes, binary);
}

function closeForm() {
  openForm = null;
  byId("form").hidden = true;
}

// On a narrow screen the answers lie below the editor, and on any the page may have been scrolled.
function revealAnswers() {
  const { top } = byId("answers").getBoundingClientRect();
  if (top < 0 || top > innerHeight / 3) byId("answers").scrollIntoView();
}

async function showEditor(isLatest) {
  // Typing outdates the document on show, so with no text it is one that was too large for the editor.
  if (current && !editor.value) return show(current.doc, current.bytes, current.caption, current.binary);
  const binary = current?.binary;
  outdate();
  try {
    if (!editor.value.trim()) throw mistake("There is no document yet. Type one, choose an example or drop a file.");
    const bytes = await api.encode(editor.value);
    const { doc } = await api.callOnBytes("decode", bytes);
    if (isLatest()) await show(doc, bytes, "", binary);
  } catch (refusal) {
    if (isLatest()) await show(null, null);
    // Whatever the path, the field to blame is the editor.
    throw refusal.code === "unavailable" ? refusal : Object.assign(refusal, { path: "/doc" });
  }
}

function startAfresh(text, example = "") {
  closeForm();
  outdate();
  replaceText(text);
  byId("example").value = example;
  cards.resetFields();
}

const loadEditor = () => run(showEditor);

function loadDocument(doc, example) {
  hideBatch();
  startAfresh(documentText(doc), example);
  return loadEditor();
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

const fitsEditor = (doc, bytes) => (doc.kernels?.length ?? 0) <= MAX_EDITED_KERNELS && (bytes?.length ?? 0) <= MAX_EDITED_BYTES;
const tooLarge = (name) => `“${name}” is too large for the editor. You can still download it.`;

function showRead(doc, bytes, name) {
  const fits = fitsEditor(doc, bytes);
  startAfresh(fits ? documentText(doc) : "");
  return show(doc, bytes, fits ? "" : tooLarge(name));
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
  const mine = (openForm = Symbol());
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
  if (isLatest()) await refuseFile(refusal, names[0]);
}

function loadFiles(all) {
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

function connect() {
  return run(async (isLatest) => {
    const { devices } = await api.devices();
    const option = ({ name, local_memory_size: size }) => new Option(`${name} (${size} bytes)`, name);
    byId("device").replaceChildren(new Option("none", ""), ...devices.map(option));
    byId("token-form").hidden = true;
    if (isLatest()) await showEditor(isLatest);
  });
}

onSubmit("source", () => loadEditor().then(() => current && revealAnswers()));
onSubmit("crop", () => cards.showCrop(loadDocument));
onSubmit("token-form", () => {
  api.useToken(byId("token").value);
  connect();
});

editor.addEventListener("input", () => {
  byId("example").value = "";
  closeForm();
  abandon(source);
  outdate();
  results.ariaBusy = "false";
});
document.addEventListener("keydown", (event) => {
  const submits = event.target === editor ? event.ctrlKey || event.metaKey : !event.shiftKey;
  if (event.key === "Enter" && event.target instanceof HTMLTextAreaElement && submits) {
    event.preventDefault();
    event.target.form.requestSubmit();
  }
});
document.addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
document.addEventListener("drop", (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  loadFiles([...event.dataTransfer.files]);
});
byId("file").addEventListener("change", ({ target }) => {
  if (target.files.length) loadFiles([...target.files]).then(() => (target.value = ""));
});
byId("example").addEventListener("change", ({ target: { value } }) => value && loadDocument(EXAMPLES[value], value));
byId("bring-back").addEventListener("click", () => {
  closeForm();
  outdate();
  bringBack();
  byId("example").value = "";
  cards.resetFields();
  editor.focus();
  loadEditor();
});
byId("device").addEventListener("change", () => current && cards.showOnDevice());
byId("save-json").addEventListener("click", () => cards.saveJson(current.doc, current.doc.kind));
byId("save-blob").addEventListener("click", () =>
  cards.saveBlob(current.doc, current.doc.kind, current.bytes).catch((refusal) => refuse(source, refusal)),
);

const [firstExample] = Object.keys(EXAMPLES);
byId("example").append(...Object.keys(EXAMPLES).map((name) => new Option(name)), new Option("your own", ""));
if (!restoreText()) startAfresh(documentText(EXAMPLES[firstExample]), firstExample);
connect();
