// What a dropped file holds: {text} for the editor, {bytes} of a blob, a module's {doc} or a {report}.

import * as api from "./api.js";
import { documentText } from "./json.js";
import { mistake } from "./refusal.js";

const HEAD_BYTES = 65536;
const BLOB_HEAD_BYTES = 16;

function encodingOf([first, second]) {
  if (first === 0xfe || (first === 0 && second)) return "utf-16be";
  return first === 0xff || (first && second === 0) ? "utf-16le" : "utf-8";
}

const bytesOf = async (blob) => new Uint8Array(await blob.arrayBuffer());

async function exactText(file, encoding) {
  const bytes = await bytesOf(file);
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    throw mistake(`“${file.name}” is not UTF-8 or UTF-16 text. It may be Latin-1; save it as UTF-8.`);
  }
}

async function scanned(file) {
  try {
    return (await api.callOnBytes("scan", file)).doc;
  } catch (refusal) {
    if (refusal.path === "/magic") return null;
    refusal.message = `“${file.name}”: ${refusal.message}`;
    throw refusal;
  }
}

export async function readFile(file) {
  if (!file.size) throw mistake(`“${file.name}” is empty.`);
  const head = await bytesOf(file.slice(0, HEAD_BYTES));
  const encoding = encodingOf(head);
  const start = new TextDecoder(encoding).decode(head);
  if (/^\s*\{/.test(start)) return { text: await exactText(file, encoding) };
  const doc = await scanned(file);
  if (doc) return { doc };
  // Every blob has a zero byte early on.
  if (start.slice(0, BLOB_HEAD_BYTES).includes("\0")) return { bytes: await bytesOf(file) };
  if (/^\s*tt\.func\b/m.test(start)) {
    const code = await exactText(file, encoding);
    return { text: documentText({ kind: "launch", grid: [1], arguments: [], code }) };
  }
  // A program's own output is mixed into its report, and may hold any bytes.
  return { report: new TextDecoder(encoding).decode(await bytesOf(file)) };
}
