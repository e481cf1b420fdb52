// A blob's fields, as a table of their bytes.

import { MAX_ROWS, paragraph, row, table } from "./dom.js";
import { ADDRESS_KEYS } from "./json.js";
import { blobOffset, hex } from "./refusal.js";

const MAX_HEX_BYTES = 32;
const MAX_VALUE_CHARS = 120;

function digits(bytes, { offset, size }) {
  const part = [...bytes.subarray(offset, offset + Math.min(size, MAX_HEX_BYTES))];
  return part.map((byte) => byte.toString(16).padStart(2, "0")).join(" ") + (size > MAX_HEX_BYTES ? " …" : "");
}

function valueText({ path, value }) {
  const isAddress = ADDRESS_KEYS.has(path.split("/").pop()) && ["number", "bigint"].includes(typeof value);
  const text = isAddress ? hex(value) : String(value);
  return text.length > MAX_VALUE_CHARS ? `${text.slice(0, MAX_VALUE_CHARS)} …` : text;
}

export function blobTable(bytes, { fields, error }) {
  const readBytes = fields.reduce((sum, field) => sum + field.size, 0);
  const size = bytes.length - readBytes;
  const rest = { offset: readBytes, size, path: size ? "not read" : "the end of the file", value: "" };
  const all = size || error?.blob_offset === readBytes ? [...fields, rest] : fields;
  const damagedAt = error ? all.findLastIndex(({ offset }) => offset <= error.blob_offset) : -1;
  // A long table keeps the rows that lead up to the damage.
  const first = damagedAt < MAX_ROWS ? 0 : damagedAt - MAX_ROWS / 2;
  const line = (field) => {
    const isDamaged = field === all[damagedAt];
    const value = valueText(field) + (isDamaged ? " ← reading stopped here" : "");
    const node = row([blobOffset(field.offset), digits(bytes, field), field.path, value]);
    node.classList.toggle("damaged", isDamaged);
    return node;
  };
  const skipped = first ? [paragraph(`The first ${first} fields are not shown.`, "note")] : [];
  return [...skipped, table(["offset", "bytes", "field", "value"], all.slice(first), line)];
}
