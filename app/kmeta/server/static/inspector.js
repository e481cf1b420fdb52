// Choosing the document on show: from the editor, an example or a file.

import * as api from "./api.js";
import * as cards from "./cards.js";
import { byId, onSubmit } from "./dom.js";
import { bringBack, editor, replaceText } from "./editor.js";
import { EXAMPLES } from "./examples.js";
import { readFile } from "./files.js";
import { documentText } from "./json.js";
import { mistake } from "./refusal.js";
import { abandon, attempt, refuse } from "./runs.js";

// A text box with a whole library's kernels in it would freeze the page.
const MAX_EDITED_KERNELS = 200;

const source = byId("source");
const results = byId("results");

// The document that the cards are about, with its blob. Null while they are about no document.
let current = null;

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

function show(doc, bytes, caption = "") {
  setCurrent(doc && { doc, bytes });
  byId("caption").textContent = caption;
  return cards.showCards(doc, bytes);
}

async function showEditor(isLatest) {
  outdate();
  try {
    if (!editor.value.trim()) throw mistake("There is no document yet. Type one, choose an example or drop a file.");
    const bytes = await api.encode(editor.value);
    const { doc } = await api.callOnBytes("decode", bytes);
    if (isLatest()) await show(doc, bytes);
  } catch (refusal) {
    if (isLatest()) await show(null, null);
    // Whatever the path, the field to blame is the editor.
    throw refusal.code === "unavailable" ? refusal : Object.assign(refusal, { path: "/doc" });
  }
}

function startAfresh(text, example = "") {
  replaceText(text);
  byId("example").value = example;
  cards.resetFields();
}

const loadEditor = () => run(showEditor);

function loadDocument(doc, example) {
  startAfresh(documentText(doc), example);
  return loadEditor();
}

async function showBlob(bytes, name, isLatest) {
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

function showRead(doc, bytes, name) {
  const fitsEditor = (doc.kernels?.length ?? 0) <= MAX_EDITED_KERNELS;
  startAfresh(fitsEditor ? documentText(doc) : "");
  return show(doc, bytes, fitsEditor ? "" : `“${name}” is too large for the editor. You can still download it.`);
}

async function showReport(report, name, isLatest) {
  if (!current) await showEditor(isLatest);
  if (!isLatest()) return;
  if (byId("locate").hidden) throw mistake(`“${name}” is taken for a fault report, but this document has no memory to search.`);
  byId("locate").elements.addresses.value = report;
  await cards.showLocations();
  byId("locate").scrollIntoView({ block: "nearest" });
}

function loadFile(file) {
  return run(async (isLatest) => {
    const { text, bytes, doc, report } = await readFile(file);
    if (!isLatest()) return;
    if (doc) return showRead(doc, null, file.name);
    if (bytes) return showBlob(bytes, file.name, isLatest);
    if (report) return showReport(report, file.name, isLatest);
    startAfresh(text ?? "");
    return showEditor(isLatest);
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

onSubmit("source", loadEditor);
onSubmit("crop", () => cards.showCrop(loadDocument));
onSubmit("token-form", () => {
  api.useToken(byId("token").value);
  connect();
});

editor.addEventListener("input", () => {
  byId("example").value = "";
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
  loadFile(event.dataTransfer.files[0]);
});
byId("file").addEventListener("change", ({ target }) => {
  if (target.files.length) loadFile(target.files[0]).then(() => (target.value = ""));
});
byId("example").addEventListener("change", ({ target: { value } }) => value && loadDocument(EXAMPLES[value], value));
byId("bring-back").addEventListener("click", () => {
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
startAfresh(documentText(EXAMPLES[firstExample]), firstExample);
connect();
