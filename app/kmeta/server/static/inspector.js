// What the page does when someone uses it.

import * as api from "./api.js";
import { EXAMPLES } from "./examples.js";
import * as render from "./render.js";

const byId = (id) => document.getElementById(id);
const editor = byId("json");
const results = byId("results");
const NUMBER = /^-?(0x[\da-f]+|\d+)$/i;

// The document on show, normalised by the service, and its blob.
let current = null;
// Answers can come out of order, so each part of the page takes only its latest.
const latestRun = new Map();

function refuse(part, refusal) {
  part.querySelector(".refusal").textContent = refusal.message;
  const field = part.id === "source" ? editor : part.elements?.namedItem(refusal.path?.split("/")[1] ?? "");
  field?.setAttribute("aria-invalid", "true");
}

// Starts a run for one part of the page, and gives a test of whether it is still the latest.
function begin(part) {
  const run = Symbol();
  latestRun.set(part, run);
  part.querySelector(".refusal").textContent = "";
  part.querySelectorAll("[aria-invalid]").forEach((field) => field.removeAttribute("aria-invalid"));
  return () => latestRun.get(part) === run;
}

async function attempt(part, work) {
  const isLatest = begin(part);
  try {
    await work(isLatest);
  } catch (refusal) {
    if (!isLatest()) return;
    if (refusal.code === "unauthorized") askForToken();
    else refuse(part, refusal);
  }
}

// Fills a card with the nodes that `work` gives. A card that does not apply to the kind is hidden.
function fill(id, work) {
  const card = byId(id);
  return attempt(card, async (isLatest) => {
    let nodes = [];
    let applies = true;
    try {
      nodes = await work();
    } catch (refusal) {
      applies = !(refusal.code === "unsupported" && refusal.path === "/doc");
      if (applies) throw refusal;
    } finally {
      if (isLatest()) {
        card.hidden = !applies;
        card.querySelector(".answer").replaceChildren(...nodes);
      }
    }
  });
}

const ask = (operation, fields = {}) => api.call(operation, { doc: current.doc, ...fields });
const device = () => byId("device").value || null;
const words = (text) => text.split(/[\s,[\]()]+/).filter(Boolean);

// Anything but an integer goes on as text, for the service to refuse by name.
function numbers(text) {
  const exact = (word) => (word.startsWith("-") ? -BigInt(word.slice(1)) : BigInt(word));
  return words(text).map((word) => (NUMBER.test(word) ? exact(word) : word));
}

const showFindings = () => fill("findings", async () => render.verdict(await ask("validate", { device: device() })));
const showPicture = (box) => fill("picture", async () => render.picture((await ask("draw", box)).svg));

function showTiles() {
  const [copies = 1] = numbers(byId("tiles").elements.copies.value);
  return fill("tiles", async () => render.tiles(await ask("tile", { device: device(), copies })));
}

function showSummary() {
  return fill("summary", async () => {
    const { doc } = current;
    const summary = await ask("describe");
    const { min, extent } = byId("crop").elements;
    min.placeholder = summary.mins?.join(", ") ?? "";
    extent.placeholder = summary.extents?.join(", ") ?? "";
    const named = summary.arguments?.map(({ name, ...figures }) => ({ name, ...figures }));
    return [render.facts({ kind: doc.kind, ...summary, arguments: named ?? null })];
  });
}

// Shows an empty form if the operation applies to the kind, which only the service knows.
function offer(id, operation, fields) {
  return fill(id, () =>
    ask(operation, fields).then(
      () => [],
      (refusal) => (refusal.code === "unsupported" ? Promise.reject(refusal) : []),
    ),
  );
}

async function showHex(bytes) {
  let damage = null;
  await fill("hex", async () => {
    const result = await api.callOnBlob("inspect", bytes);
    damage = result.error;
    return render.hexDump(bytes, result);
  });
  if (damage) refuse(byId("hex"), new api.Refusal(damage));
}

function setCurrent(next) {
  current = next;
  results.classList.remove("stale");
  results.inert = false;
  byId("save-blob").disabled = byId("save-json").disabled = next === null;
  for (const card of results.children) {
    begin(card);
    if (next === null) card.hidden = true;
  }
}

// `source` gives a blob, or JSON text that is encoded first.
function load(source) {
  return attempt(byId("source"), async (isLatest) => {
    results.ariaBusy = "true";
    let bytes = null;
    try {
      const given = await source();
      bytes = typeof given === "string" ? await api.encode(given) : given;
      const { doc } = await api.callOnBlob("decode", bytes);
      if (!isLatest()) return;
      if (typeof given !== "string") editor.value = api.toJson(doc, "");
      setCurrent({ doc, bytes });
      await Promise.all([
        showFindings(),
        showPicture(),
        showSummary(),
        showTiles(),
        showHex(bytes),
        offer("crop", "crop", { min: [], extent: [] }),
        offer("locate", "locate", { addresses: [] }),
      ]);
    } catch (refusal) {
      if (!isLatest()) return;
      setCurrent(null);
      if (refusal.code === "malformed_blob") await showHex(bytes);
      throw refusal;
    } finally {
      if (isLatest()) results.ariaBusy = "false";
    }
  });
}

const loadEditor = () => load(() => (editor.value.trim() ? editor.value : "null"));

function loadDocument(doc) {
  editor.value = api.toJson(doc, "");
  return loadEditor();
}

function loadFile(file) {
  byId("example").value = "";
  return load(async () => {
    const bytes = new Uint8Array(await file.arrayBuffer());
    const encoding = bytes[0] === 0xfe ? "utf-16be" : bytes[0] === 0xff ? "utf-16le" : "utf-8";
    if (!/^\s*[{[]/.test(new TextDecoder(encoding).decode(bytes.subarray(0, 1024)))) {
      editor.value = "";
      return bytes;
    }
    editor.value = new TextDecoder(encoding, { fatal: true }).decode(bytes);
    return editor.value;
  });
}

function download(content, suffix) {
  const href = URL.createObjectURL(new Blob([content]));
  render.element("a", { href, download: `${current.doc.kind}.${suffix}` }).click();
  URL.revokeObjectURL(href);
}

function onSubmit(id, action) {
  byId(id).addEventListener("submit", (event) => {
    event.preventDefault();
    action(event.target.elements);
  });
}

function askForToken() {
  const form = byId("token-form");
  form.hidden = false;
  if (byId("token").value) form.querySelector(".refusal").textContent = "The service did not accept this token.";
  byId("token").focus();
}

function connect() {
  return attempt(byId("source"), async () => {
    const { devices } = await api.devices();
    const option = ({ name, local_memory_size: size }) => new Option(`${name} (${size} bytes)`, name);
    byId("device").replaceChildren(new Option("none", ""), ...devices.map(option));
    byId("token-form").hidden = true;
    await loadEditor();
  });
}

onSubmit("source", loadEditor);
onSubmit("tiles", showTiles);
onSubmit("token-form", () => {
  api.useToken(byId("token").value);
  connect();
});
onSubmit("crop", ({ min, extent }) =>
  fill("crop", async () => {
    const box = { min: numbers(min.value || min.placeholder), extent: numbers(extent.value || extent.placeholder) };
    const { doc, moved_bytes: moved, findings } = await ask("crop", box);
    await showPicture(box);
    return [
      render.element("p", {}, `The first element moved by ${moved} bytes. The picture shows the box.`),
      ...render.findings(findings),
      render.element("pre", {}, api.toJson(doc, "")),
      render.element("button", { type: "button", onclick: () => loadDocument(doc) }, "Inspect the crop"),
    ];
  }),
);
onSubmit("locate", ({ addresses: { value: text } }) =>
  fill("locate", async () => {
    const isList = words(text).length && words(text).every((word) => NUMBER.test(word));
    const { locations, findings } = await ask("locate", isList ? { addresses: numbers(text) } : { text });
    return [render.records(locations), ...render.findings(findings)];
  }),
);

// What is on show no longer belongs to the text, so it must not look current.
editor.addEventListener("input", () => {
  byId("example").value = "";
  results.classList.add("stale");
  results.inert = byId("save-blob").disabled = byId("save-json").disabled = true;
});
document.addEventListener("keydown", (event) => {
  const submits = event.target === editor ? event.ctrlKey || event.metaKey : !event.shiftKey;
  if (event.key === "Enter" && event.target instanceof HTMLTextAreaElement && submits) {
    event.preventDefault();
    event.target.form.requestSubmit();
  }
});
document.addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
document.addEventListener("drop", (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  loadFile(event.dataTransfer.files[0]);
});
byId("file").addEventListener("change", ({ target }) => {
  if (target.files.length) loadFile(target.files[0]).then(() => (target.value = ""));
});
byId("example").addEventListener("change", ({ target }) => target.value && loadDocument(EXAMPLES[target.value]));
byId("device").addEventListener("change", () => current && Promise.all([showFindings(), showTiles()]));
byId("save-blob").addEventListener("click", () => download(current.bytes, "bin"));
byId("save-json").addEventListener("click", () => download(`${api.toJson(current.doc, "")}\n`, "json"));

byId("example").append(...Object.keys(EXAMPLES).map((name) => new Option(name)), new Option("your own", ""));
editor.value = api.toJson(Object.values(EXAMPLES)[0], "");
connect();
