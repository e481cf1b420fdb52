// A launch's source lines in order, each marked by its accesses, its findings and its traffic.

import { counted, element, MAX_ROWS, paragraph } from "./dom.js";
import { LOOK_BY_VERDICT, spaced } from "./verdict.js";

const WORST_FIRST = ["bad", "open", "good"];
const COSTS = [
  ["global_load_sectors", "sector", "loads"],
  ["global_store_sectors", "sector", "stores"],
  ["shared_load_wavefronts", "wavefront", "loads"],
  ["shared_store_wavefronts", "wavefront", "stores"],
];

const droppedLinesByName = new Map();
const baseName = (file) => file.split(/[\\/]/).pop().toLowerCase();
const linesOf = (text) => text.split(/\r\n|\r|\n/);

export const keepSource = (name, text) => droppedLinesByName.set(baseName(name), linesOf(text));
export const namesFile = ({ accesses }, name) => (accesses ?? []).some(({ file }) => file && baseName(file) === baseName(name));

// Saved lines come first, since the file may have changed since. A name such as <ptx> means the code itself.
function textFinder(launch) {
  const saved = new Map((launch.source_lines ?? []).map(({ file, line, text }) => [`${file}:${line}`, text]));
  const codeLines = linesOf(launch.code ?? "");
  const whole = (file) => (/^<.*>$/.test(file) ? codeLines : droppedLinesByName.get(baseName(file)));
  return (file, line) => saved.get(`${file}:${line}`) ?? whole(file)?.[line - 1];
}

function accessMark({ access, argument, verdict, reason }) {
  const why = verdict === "not_proved" && reason ? ` (${reason})` : "";
  return { look: LOOK_BY_VERDICT[verdict], text: `${access} ${argument ?? "through an unknown pointer"}: ${verdict === "proved" ? "in bounds" : spaced(verdict)}${why}` };
}

// Pairs of a place and its mark. A race marks both of its lines.
function findingMarks({ code, severity, witness }) {
  if (!witness?.line || code === "not_proved") return [];
  const look = severity === "error" ? "bad" : "open";
  const { other } = witness;
  if (!other) return [[witness, { look, text: code }]];
  if (other.file === witness.file && other.line === witness.line) return [[witness, { look, text: `${code} with itself` }]];
  const against = (here, { access, file, line }) => {
    const place = file === here.file ? `line ${line}` : `${file}:${line}`;
    return [here, { look, text: `${code} with the ${access} at ${place}` }];
  };
  return [against(witness, other), against(other, witness)];
}

function trafficMarks(counts) {
  const cost = ([key, unit, verb]) => {
    const [actual, ideal] = [counts[key], counts[`ideal_${key}`]];
    const times = Number((Number(actual) / Number(ideal)).toFixed(2));
    const against = actual > ideal ? `${times} times the ideal of ${ideal}` : "the ideal";
    const text = `${counts.argument ?? "its"} ${verb}: ${counts.exact ? "" : "about "}${counted(actual, unit)}, ${against}`;
    return { look: actual > ideal ? "slow" : "traffic", text };
  };
  return [
    ...COSTS.filter(([key]) => counts[key]).map(cost),
    ...(counts.remedy ? [{ look: "slow", text: `remedy: ${counts.remedy.message}` }] : []),
    ...(counts.not_counted ? [{ look: "traffic", text: `traffic not counted: ${counts.not_counted}` }] : []),
  ];
}

function markedLines({ accesses, findings }, traffic) {
  const pairs = [
    ...findings.flatMap(findingMarks),
    ...accesses.map((one) => [one, accessMark(one)]),
    ...traffic.flatMap((one) => trafficMarks(one).map((mark) => [one, mark])),
  ];
  const lines = new Map();
  for (const [{ file, line }, mark] of pairs) {
    const key = `${file}:${line}`;
    if (!lines.has(key)) lines.set(key, { file: file ?? "", line, marks: new Map() });
    const { marks } = lines.get(key);
    // An unrolled line repeats its marks.
    marks.set(mark.text, mark.look);
  }
  return [...lines.values()].sort((one, other) => one.file.localeCompare(other.file) || one.line - other.line);
}

function lineNode({ line, marks }, text) {
  const look = WORST_FIRST.find((one) => [...marks.values()].includes(one)) ?? "unchecked";
  const mark = ([words, className]) => element("li", { className }, words);
  return element(
    "div",
    { className: `line is-${look}` },
    element("span", { className: "number" }, line ?? "?"),
    ...(text ? [element("code", {}, text.trim())] : []),
    element("ul", { className: "marks" }, ...[...marks].map(mark)),
  );
}

// `traffic` is the list of accesses that the operation of that name gives.
export function listing(launch, result, traffic = []) {
  const textOf = textFinder(launch);
  const lines = markedLines(result, traffic);
  const proved = result.accesses.filter(({ verdict }) => verdict === "proved").length;
  const holder = element("div", { className: "listing" });
  const missing = new Set();
  lines.slice(0, MAX_ROWS).forEach((one, position) => {
    const text = textOf(one.file, one.line);
    if (text === undefined && one.file) missing.add(one.file);
    if (one.file !== lines[position - 1]?.file) holder.append(element("h3", {}, one.file || "No file is named"));
    holder.append(lineNode(one, text));
  });
  return [
    paragraph(`${proved} of ${result.accesses.length} proved in bounds`),
    holder,
    ...(lines.length > MAX_ROWS ? [paragraph(`The first ${MAX_ROWS} of ${lines.length} lines.`, "note")] : []),
    ...(missing.size ? [paragraph(`To see the text, drop ${[...missing].join(", ")} on this page.`, "note")] : []),
  ];
}
