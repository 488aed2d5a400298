// {{ MARK }}. For browsers and Node.js:
//
//     import { load } from "./qtl.mjs";
//     const model = await load();
//     model.{{ "classify" if header.labels else "score" }}("A dog is running."{{ ', "A puppy runs."' if program.sentences == 2 }});

/** The model in qtl.wasm beside this file, or at a URL, or in the bytes given. */
export async function load(from = new URL("qtl.wasm", import.meta.url)) {
  const bytes = typeof from === "string" || from instanceof URL ? await read(from) : from;
  return new Model((await WebAssembly.instantiate(bytes)).instance.exports);
}

async function read(url) {
  if (globalThis.process?.versions?.node && !/^https?:/.test(url)) {
    return (await import("node:fs/promises")).readFile(url);
  }
  const response = await fetch(url);
  if (!response.ok) throw new Error(`cannot fetch ${url}: status ${response.status}`);
  return response.arrayBuffer();
}

/** Input that gets no answer. `code` is the one that the C returns. */
export class InputError extends Error {
  constructor(message, code) {
    super(message);
    Object.assign(this, { name: "InputError", code });
  }
}

const PAGE = 65536, BAD_UTF8 = 3, BAD_TREE = 4;

/** A sentence is a string, or { words, parents }. Those of one call are of one kind. */
class Model {
% if header.labels
  labels = {{ header.labels|tojson }};
% else
  scoreRange = {{ header.score_range|tojson }};
% endif
  threshold = {{ header.threshold|tojson }};
  #c; #work; #results; #inputs; #free;

  constructor(c) {
    this.#c = c;
    this.#free = c.memory.buffer.byteLength;
    this.#work = this.#take({{ source.work_bytes }});
    this.#results = this.#take(4 * {{ [program.outputs.sentence.width, 1 + header.labels|length]|max }});
    this.#inputs = this.#free;
  }

% set sentences = "a, b" if program.sentences == 2 else "sentence"
% if header.labels
  /** The label, and the probability of each of `labels`. */
  classify({{ sentences }}) {
    this.#call("qtl_classify", [{{ sentences }}], this.#results, this.#results + 4);
    const [place] = new Int32Array(this.#c.memory.buffer, this.#results, 1);
    const probabilities = [...this.#floats(this.#results + 4, this.labels.length)];
    return { label: this.labels[place], probabilities };
  }
% else
  /** How related two sentences are, within `scoreRange`. */
  score(a, b) {
    this.#call("qtl_score", [a, b], this.#results);
    return this.#floats(this.#results, 1)[0];
  }
% endif

  /** The sentence's vector, as a Float32Array. */
  embed(sentence) {
    this.#call("qtl_embed", [sentence], this.#results);
    return this.#floats(this.#results, {{ program.outputs.sentence.width }});
  }

  #call(name, sentences, ...results) {
    this.#free = this.#inputs;
    const texts = sentences.every((each) => typeof each === "string");
    const inputs = sentences.map((each) => (texts ? this.#text(each) : this.#tree(each)));
    const code = this.#c[texts ? name : `${name}_tree`](this.#work, ...inputs, ...results);
    if (code) this.#fail(code);
  }

  #fail(code) {
    const bytes = new Uint8Array(this.#c.memory.buffer, this.#c.qtl_message(code));
    throw new InputError(new TextDecoder().decode(bytes.subarray(0, bytes.indexOf(0))), code);
  }

  #text(text) {
    if (/[\0\p{Surrogate}]/u.test(text)) this.#fail(BAD_UTF8);
    return this.#put(new TextEncoder().encode(`${text}\0`));
  }

  #tree(tree) {
    const { words, parents } = tree ?? {};
    if (!Array.isArray(words) || !Array.isArray(parents) || words.some((w) => typeof w !== "string")) {
      throw new TypeError("pass only strings, or only trees: { words: [...], parents: [...] }");
    }
    const nodes = {{ "Math.max(0, 2 * words.length - 1)" if binary else "words.length" }};
    if (parents.length !== nodes || parents.some((n) => n !== (n | 0))) this.#fail(BAD_TREE);
    const lists = [words.map((word) => this.#text(word)), parents];
    return this.#put(Int32Array.of(...lists.map((list) => this.#put(new Int32Array(list))), words.length));
  }

  #put(array) {
    const address = this.#take(array.byteLength);
    new array.constructor(this.#c.memory.buffer, address, array.length).set(array);
    return address;
  }

  #take(bytes) {
    const address = this.#free;
    this.#free += Math.ceil(bytes / 8) * 8;
    const missing = this.#free - this.#c.memory.buffer.byteLength;
    if (missing > 0) this.#c.memory.grow(Math.ceil(missing / PAGE));
    return address;
  }

  #floats(address, count) {
    return new Float32Array(this.#c.memory.buffer, address, count).slice();
  }
}
