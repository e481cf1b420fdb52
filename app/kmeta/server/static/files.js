// What a dropped file holds: {text} of a document, {bytes} of a blob, a {report}, or {code} to launch,
// which comes with its {module} if it is compiled.

import * as api from "./api.js";
import { mistake } from "./refusal.js";

const HEAD_BYTES = 65536;
const BLOB_HEAD_BYTES = 16;
const SOURCE_NAME = /\.(cuh?|py|cl|comp|glsl|hlsl|slang|hip|c|cc|cpp|cxx|h|hpp|inl)$/i;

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

// A stray byte in a comment, or in a program's output, spoils nothing else.
export async function looseText(file) {
  const bytes = await bytesOf(file);
  return new TextDecoder(encodingOf(bytes)).decode(bytes);
}

export const isSource = (file) => SOURCE_NAME.test(file.name);

export async function readFile(file) {
  if (!file.size) throw mistake(`“${file.name}” is empty.`);
  const head = await bytesOf(file.slice(0, HEAD_BYTES));
  const encoding = encodingOf(head);
  const start = new TextDecoder(encoding).decode(head);
  if (/^\s*\{/.test(start)) return { text: await exactText(file, encoding) };
  const module = await scanned(file);
  if (module) return { module, code: await bytesOf(file) };
  // Every blob has a zero byte early on.
  if (start.slice(0, BLOB_HEAD_BYTES).includes("\0")) return { bytes: await bytesOf(file) };
  if (/^\s*tt\.func\b/m.test(start)) return { code: new TextEncoder().encode(await exactText(file, encoding)) };
  const report = await looseText(file);
  if (/0x[\da-f]/i.test(report)) return { report };
  throw mistake(`“${file.name}” is no document, blob, binary or Triton IR, and it has no address as a fault report would.`);
}
