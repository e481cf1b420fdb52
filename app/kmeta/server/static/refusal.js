// What stops an answer: the service's problem, or the page's own word on what was typed.

export const hex = (value, digits = 1) =>
  `${value < 0 ? "-" : ""}0x${(value < 0 ? -value : value).toString(16).padStart(digits, "0")}`;

export const blobOffset = (offset) => hex(offset, 6);

// The editor holds the document alone, not the request that is built round it.
export const asTyped = (path) => path.replace(/^\/doc(?=\/|$)/, "");

export class Refusal extends Error {
  constructor({ code, detail, path, blob_offset: offset }) {
    const place = asTyped(path ?? "");
    const where = (place ? ` at ${place}` : "") + (offset === undefined ? "" : ` (offset ${blobOffset(offset)})`);
    super(code ? `${code}${where}: ${detail}` : detail);
    Object.assign(this, { code, detail, path: path ?? "" });
  }
}

// `field` is the name of the form's field to mark, if one is to blame.
export const mistake = (detail, field) => new Refusal({ detail, path: field ? `/${field}` : "" });
