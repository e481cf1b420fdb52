// The document on show, and putting the editor's text in its place.

import * as api from "./api.js";
import { hideBatch } from "./batch.js";
import * as cards from "./cards.js";
import { byId } from "./dom.js";
import { editor, replaceText } from "./editor.js";
import { documentText } from "./json.js";
import { mistake } from "./refusal.js";
import { attempt } from "./runs.js";

export const source = byId("source");
export const results = byId("results");

// The document that the cards are about, with its blob and the binary that it is from.
// Null while they are about no document.
export let current = null;
// Stands for the dropped code whose form is open, so that an earlier form's calls are ignored.
export let openForm = null;

function setCurrent(next, { isStale = false } = {}) {
  current = next;
  byId("save-blob").disabled = byId("save-json").disabled = next === null;
  results.inert = isStale;
}

// What is on show no longer belongs to the text, so it must not look current.
export function outdate() {
  cards.abandonCards();
  setCurrent(null, { isStale: true });
}

export function run(work) {
  return attempt(source, async (isLatest) => {
    results.ariaBusy = "true";
    try {
      await work(isLatest);
    } finally {
      if (isLatest()) results.ariaBusy = "false";
    }
  });
}

export function show(doc, bytes, caption = "", binary = null) {
  setCurrent(doc && { doc, bytes, caption, binary });
  byId("caption").textContent = caption;
  return cards.showCards(doc, bytes, binary);
}

export const startForm = () => (openForm = Symbol());

export function closeForm() {
  openForm = null;
  byId("form").hidden = true;
}

// On a narrow screen the answers lie below the editor, and on any the page may have been scrolled.
export function revealAnswers() {
  const { top } = byId("answers").getBoundingClientRect();
  if (top < 0 || top > innerHeight / 3) byId("answers").scrollIntoView();
}

export async function showEditor(isLatest) {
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

export function startAfresh(text, example = "") {
  closeForm();
  outdate();
  replaceText(text);
  byId("example").value = example;
  cards.resetFields();
}

export const loadEditor = () => run(showEditor);

export function loadDocument(doc, example) {
  hideBatch();
  startAfresh(documentText(doc), example);
  return loadEditor();
}
