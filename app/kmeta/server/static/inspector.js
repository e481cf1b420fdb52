// The page's controls, and its start.

import * as api from "./api.js";
import * as cards from "./cards.js";
import { byId, onSubmit } from "./dom.js";
import { loadFiles } from "./dropped.js";
import { bringBack, editor, restoreText } from "./editor.js";
import { EXAMPLES } from "./examples.js";
import { documentText } from "./json.js";
import { abandon, refuse } from "./runs.js";
import { closeForm, current, loadDocument, loadEditor, outdate, results, revealAnswers, run, showEditor, source, startAfresh } from "./shown.js";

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
