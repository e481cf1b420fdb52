// The text box. What was typed there is put aside, never lost, when something else replaces it.

import { byId } from "./dom.js";

const STORAGE_KEY = "kmeta-editor";

export const editor = byId("json");
const putAside = [];
let isTyped = false;

editor.addEventListener("input", () => (isTyped = true));

// A reload keeps the text. This storage is the tab's own, and ends with it.
addEventListener("pagehide", () => {
  try {
    sessionStorage.removeItem(STORAGE_KEY);
    sessionStorage.setItem(STORAGE_KEY, JSON.stringify({ text: editor.value, example: byId("example").value, isTyped, putAside }));
  } catch {
    // The storage is full or switched off.
  }
});

// Whether there was a text from before a reload.
export function restoreText() {
  let kept = null;
  try {
    kept = JSON.parse(sessionStorage.getItem(STORAGE_KEY));
  } catch {
    // The storage is switched off.
  }
  if (!kept) return false;
  putAside.push(...kept.putAside);
  replaceText(kept.text);
  byId("example").value = kept.example;
  isTyped = kept.isTyped;
  return Boolean(kept.text.trim());
}

export function replaceText(text) {
  if (isTyped && editor.value.trim()) putAside.push(editor.value);
  editor.value = text;
  isTyped = false;
  byId("bring-back").hidden = !putAside.length;
}

// The latest first. Text that was typed since then goes to the back of the line.
export function bringBack() {
  if (isTyped && editor.value.trim()) putAside.unshift(editor.value);
  isTyped = false;
  replaceText(putAside.pop());
  isTyped = true;
}
