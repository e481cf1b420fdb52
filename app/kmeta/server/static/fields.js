// Reading what was typed into a field. A doubtful number is refused, never guessed at.

import { mistake } from "./refusal.js";

// No leading zeros: they mean that "1,000" was split, or that "0x" was left out.
const NUMBER = /^-?(0x[\da-f]+|0|[1-9]\d*)$/i;
// Every tool's report is a sentence, and a list with a slip in it is not.
const REPORT_WORDS = 3;

const words = (text) => text.split(/[\s,;[\]()]+/).filter(Boolean);
const exact = (word) => (word.startsWith("-") ? -BigInt(word.slice(1)) : BigInt(word));
const shown = (text) => `“${text.length > 40 ? `${text.slice(0, 40)}…` : text}”`;

export function numbers(field, text = field.value) {
  const wrong = words(text).find((word) => !NUMBER.test(word));
  if (wrong === undefined) return words(text).map(exact);
  const cause = /^0\d+$/.test(wrong) ? "starts with a zero, and a comma starts the next number" : "is not a whole number";
  throw mistake(`${shown(wrong)} ${cause}. Write each one as 4096 or 0x1000.`, field.name);
}

export function wholeNumber(field, least = 1) {
  const text = field.value.trim();
  if (NUMBER.test(text) && exact(text) >= least) return exact(text);
  const cause = text ? `${shown(text)} will not do` : "The field is empty";
  throw mistake(`${cause}: give one whole number from ${least} up, with no comma or point.`, field.name);
}

export const optionalNumber = (field, least) => (field.value.trim() ? wholeNumber(field, least) : null);

export function addressesOrReport(field) {
  const all = words(field.value);
  if (!all.length) throw mistake("Type an address, such as 0x1000, or paste a report.", field.name);
  const isReport = all.filter((word) => /^[a-z]+$/i.test(word)).length >= REPORT_WORDS;
  return isReport ? { text: field.value } : { addresses: numbers(field) };
}
