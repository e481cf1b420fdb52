// The verdict on a document, and a launch's checks. Green is only for what was proved.

import { element, paragraph } from "./dom.js";
import { findings } from "./render.js";

export const LOOK_BY_VERDICT = { proved: "good", faulty: "bad", not_proved: "open", not_checked: "unchecked" };
export const spaced = (name) => name.replaceAll("_", " ");

// Gives {text, look}.
export function headline(kind, { valid, proved, checks, findings: list }) {
  const named = (wanted) => Object.keys(checks ?? {}).filter((name) => checks[name].verdict === wanted).map(spaced);
  const [faulty, open] = [named("faulty"), named("not_proved")];
  if (!valid) return { text: "Not valid", look: "bad" };
  if (proved === false || list.some(({ code }) => code === "not_proved")) return { text: "Not proved", look: "open" };
  if (kind === "module") return { text: "Nothing was proved: that takes a launch of one of the kernels", look: "unchecked" };
  if (checks?.bounds.verdict === "not_checked") return { text: `Nothing was proved: ${checks.bounds.reason}`, look: "unchecked" };
  if (faulty.length) return { text: `In bounds, with warnings: ${faulty.join(", ")}`, look: "open" };
  if (open.length) return { text: `In bounds, but not proved: ${open.join(", ")}`, look: "open" };
  return { text: (proved ? "Valid and proved" : "Valid") + (list.length ? ", with warnings" : ""), look: "good" };
}

function checkRow(checks) {
  const check = ([name, { verdict, reason }]) =>
    element("li", { className: LOOK_BY_VERDICT[verdict], title: reason ?? "" }, element("strong", {}, spaced(name)), " ", spaced(verdict));
  return element("ul", { className: "checks", ariaLabel: "Checks" }, ...Object.entries(checks).map(check));
}

// A faulty check's reason is in its findings.
function reasons(checks) {
  const namesByReason = new Map();
  for (const [name, { verdict, reason }] of Object.entries(checks)) {
    if (reason && verdict !== "faulty") namesByReason.set(reason, [...(namesByReason.get(reason) ?? []), spaced(name)]);
  }
  return [...namesByReason].map(([reason, names]) => paragraph(`${names.join(", ")}: ${reason}.`, "note"));
}

export function verdict(kind, result) {
  const { text, look } = headline(kind, result);
  const title = paragraph(text, `headline ${look}`);
  if (!result.checks) return [title, ...findings(result.findings)];
  const rank = ({ severity }) => Number(severity !== "error");
  const line = ({ witness }) => witness?.line ?? 0;
  const sorted = result.findings.toSorted((one, other) => rank(one) - rank(other) || line(one) - line(other));
  return [title, checkRow(result.checks), ...findings(sorted), ...reasons(result.checks)];
}
