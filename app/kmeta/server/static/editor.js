// The text box. What was typed there is put aside, never lost, when something else replaces it.

import { byId } from "./dom.js";

export const editor = byId("json");
const putAside = [];
let isTyped = false;

editor.addEventListener("input", () => (isTyped = true));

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
