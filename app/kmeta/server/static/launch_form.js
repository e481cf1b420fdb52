// A form that turns a file of code and a few typed words into a launch. The service reads the words.

import * as api from "./api.js";
import { element, paragraph } from "./dom.js";

const PAUSE_MS = 250;
const BASE64_CHUNK_BYTES = 32768;
// These say nothing about the file, and are the page's to deal with.
const SERVICE_CODES = new Set(["unauthorized", "unavailable"]);

const OPTIONS = {
  grid: { label: "Grid", example: "4 or 4,2", is_required: true },
  block: { label: "Block", example: "256 or 16,16", is_required: true },
  dynamic_shared_bytes: { label: "Dynamic shared bytes", example: "0" },
  constants: { label: "Constants", example: "TILE=16, 1=4" },
};

function base64(bytes) {
  let text = "";
  for (let start = 0; start < bytes.length; start += BASE64_CHUNK_BYTES) {
    text += String.fromCharCode(...bytes.subarray(start, start + BASE64_CHUNK_BYTES));
  }
  return btoa(text);
}

const note = (text = "") => paragraph(text, "note");
const fieldset = (title, ...children) => element("fieldset", {}, element("legend", {}, title), ...children);
const pieces = (text, separator) => text.split(separator).map((piece) => piece.trim()).filter(Boolean);

function field(key, wanted, value = "") {
  const input = element("input", {
    type: "text",
    name: key,
    value,
    placeholder: wanted.example,
    required: Boolean(wanted.is_required),
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: false,
  });
  const type = wanted.type ? [" ", element("span", { className: "note" }, wanted.type)] : [];
  const label = wanted.label ?? wanted.name;
  return { ...wanted, key, label, input, node: element("label", {}, element("span", {}, label, ...type), " ", input) };
}

const textOf = ({ input }) => input.value.trim();

function wordsOf(parameter) {
  const text = textOf(parameter);
  if (parameter.is_list) return pieces(text, ";").map((item, place) => `${parameter.name}[${place}]=${item}`);
  return text ? [parameter.by_name ? `${parameter.name}=${text}` : text] : [];
}

// Numbers stay text all the way, so that none passes through a float.
function requestOf({ code, options, parameters }) {
  const valueOf = (option) => (option.key === "constants" ? pieces(textOf(option), /[,;]|(?<![\s=])\s+(?![\s=])/) : textOf(option));
  const given = options.filter(textOf).map((option) => [option.key, valueOf(option)]);
  return { ...code, ...Object.fromEntries(given), arguments: parameters.flatMap(wordsOf) };
}

function blamedField({ options, parameters }, path = "") {
  const [, key, place] = path.match(/^(?:\/doc)?\/(\w+)(?:\/(\d+))?/) ?? [];
  if (key === "arguments") return parameters.flatMap((parameter) => wordsOf(parameter).map(() => parameter))[place];
  return options.find((option) => option.key === (key === "specialization" ? "constants" : key));
}

class LaunchForm {
  // Each change starts a new turn, and an answer to an earlier one is dropped.
  #turn = 0;
  #timer;
  // The chosen kernel's code and fields, once the service has named them.
  #kernel = null;
  #typedOptions = new Map();
  #fields = element("div");
  #status = note();

  constructor(kernels, codeOf, onLaunch, onIncomplete) {
    Object.assign(this, { onLaunch, onIncomplete });
    const choices = kernels.map(({ label }, place) => element("option", { value: place }, label));
    const select = element("select", { name: "kernel" }, ...choices);
    this.showChosen = () => this.#show(codeOf(kernels[select.value]));
    select.addEventListener("change", () => {
      onIncomplete();
      this.showChosen();
    });
    this.#fields.addEventListener("input", () => this.#changed());
    this.#status.setAttribute("role", "status");
    const choice = element("label", {}, element("span", {}, "Kernel"), " ", select);
    this.node = element("div", { className: "launch-form" }, choice, this.#fields, this.#status);
  }

  #nextTurn() {
    clearTimeout(this.#timer);
    return ++this.#turn;
  }

  #say(text, isRefusal = false) {
    this.#status.textContent = text;
    this.#status.classList.toggle("refusal", isRefusal);
    this.node.setAttribute("aria-busy", "false");
  }

  async #show(code) {
    const turn = this.#nextTurn();
    for (const option of this.#kernel?.options ?? []) this.#typedOptions.set(option.key, option.input.value);
    this.#kernel = null;
    this.#fields.replaceChildren();
    this.#say("Reading the kernel…");
    this.node.setAttribute("aria-busy", "true");
    let wanted;
    try {
      wanted = await api.call("form/parameters", code);
    } catch (refusal) {
      if (turn === this.#turn) this.#say(refusal.detail ?? refusal.message, true);
      return;
    }
    if (turn !== this.#turn) return;
    const options = wanted.options.map((key) => field(key, OPTIONS[key], this.#typedOptions.get(key)));
    const parameters = wanted.parameters.map((parameter, place) => field(`argument-${place}`, parameter));
    this.#kernel = { code, options, parameters };
    this.#fields.append(fieldset("Launch", ...options.map(({ node }) => node)));
    if (parameters.length) this.#fields.append(fieldset("Arguments", ...parameters.map(({ node }) => node)));
    if (!this.#asksForMore()) this.#changed();
  }

  #allFields() {
    return [...this.#kernel.options, ...this.#kernel.parameters];
  }

  #asksForMore() {
    const empty = this.#allFields().filter((one) => one.is_required && !textOf(one));
    if (empty.length) this.#say(`Still to fill in: ${empty.map(({ label }) => label).join(", ")}.`);
    return empty.length > 0;
  }

  #changed() {
    const turn = this.#nextTurn();
    for (const { input } of this.#allFields()) input.removeAttribute("aria-invalid");
    if (this.#asksForMore()) return this.onIncomplete();
    this.node.setAttribute("aria-busy", "true");
    this.#timer = setTimeout(() => this.#send(turn), PAUSE_MS);
  }

  async #send(turn) {
    let doc;
    try {
      ({ doc } = await api.call("form/launch", requestOf(this.#kernel)));
    } catch (refusal) {
      if (turn === this.#turn) this.#refuse(refusal);
      return;
    }
    if (turn !== this.#turn) return;
    this.#say("");
    this.onLaunch(doc);
  }

  #refuse(refusal) {
    const blamed = blamedField(this.#kernel, refusal.path);
    blamed?.input.setAttribute("aria-invalid", "true");
    this.#say((blamed ? `${blamed.label}: ` : "") + (refusal.detail ?? refusal.message), true);
    this.onIncomplete();
  }
}

// Null if the file holds no code that can be checked. Code that cannot be read gives only its refusal.
export async function launchForm(bytes, onLaunch, onIncomplete) {
  let kernels, codes;
  try {
    ({ kernels, codes } = await api.callOnBytes("form/kernels", bytes));
  } catch (refusal) {
    if (SERVICE_CODES.has(refusal.code)) throw refusal;
    return element("div", { className: "launch-form" }, paragraph(refusal.message, "note refusal"));
  }
  if (!kernels.length) return null;
  const codeOf = ({ name, code }) => (code === null ? { name, binary: base64(bytes) } : { name, code: codes[code] });
  const form = new LaunchForm(kernels, codeOf, onLaunch, onIncomplete);
  await form.showChosen();
  return form.node;
}
