import { fill, h } from "../lib/dom.js";
import { size } from "../lib/format.js";
import { tab } from "../lib/store.js";
import { failure, iconButton } from "../lib/ui.js";

/** What fits in a request of 32 MiB once it is in base64. */
const maxBytes = 23 << 20;

/** crypto.randomUUID is missing on a page that came over plain http. */
const randomId = () => [...crypto.getRandomValues(new Uint8Array(16))].map((byte) => byte.toString(16).padStart(2, "0")).join("");

/** @param {File} file @returns {Promise<{name: string, media_type: string, data: string}>} */
const encode = (file) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () =>
      resolve({ name: file.name, media_type: file.type, data: String(reader.result).split(";base64,")[1] ?? "" });
    reader.onerror = () => reject(new Error(`${file.name} cannot be read. Remove it, or attach it again.`));
    reader.readAsDataURL(file);
  });

/** Where a message is written. It keeps the message until the server has it. */
export class Composer {
  /** @type {File[]} */
  #files = [];
  #chips = h("div", "chips");
  #trouble = h("div");
  /** The idempotency key of what is written, so that sending it again after a lost answer runs it once. */
  #key = randomId();
  #working = false;

  /**
   * @param {string} placeholder
   * @param {() => string} draftKey
   * @param {(message: object, key: string) => Promise<void>} deliver Ends when the run has started.
   * @param {() => unknown} stop
   */
  constructor(placeholder, draftKey, deliver, stop) {
    this.draftKey = draftKey;
    this.deliver = deliver;
    this.text = h("textarea",
      { rows: 1, placeholder, autofocus: true, "aria-label": "Message", value: tab.get(draftKey()) ?? "" });
    this.text.oninput = () => this.#changed();
    this.text.onpaste = (event) => event.clipboardData?.getData("text") || this.attach(event.clipboardData?.files);
    this.text.onkeydown = (event) => {
      // A phone's keyboard has no Shift+Enter.
      if (event.key !== "Enter" || event.shiftKey || event.isComposing || matchMedia("(pointer: coarse)").matches) return;
      event.preventDefault();
      this.#send();
    };
    const picker = h("input", { type: "file", multiple: true, hidden: true });
    picker.onchange = () => {
      this.attach(picker.files);
      picker.value = "";
    };
    this.go = iconButton("send", "Send", () => this.#send());
    this.halt = iconButton("stop", "Stop", stop);
    this.go.className = this.halt.className = "primary square";
    this.working = false;
    this.element = h("div", "compose", this.#trouble,
      h("div", "composer", this.#chips,
        h("div", "line", picker, iconButton("clip", "Attach files", () => picker.click()), this.text, this.go, this.halt)));
  }

  /**
   * Whether a run is under way.
   * @param {boolean} working
   */
  set working(working) {
    this.#working = this.go.hidden = working;
    this.halt.hidden = !working;
  }

  /** @param {string} text */
  write(text) {
    this.text.value = text;
    this.text.focus();
    this.#changed();
  }

  /** @param {FileList | null | undefined} files */
  attach(files) {
    const wanted = [...this.#files, ...(files ?? [])];
    const bytes = wanted.reduce((sum, file) => sum + file.size, 0);
    if (bytes > maxBytes) {
      return fill(this.#trouble, failure(`A message can carry ${size(maxBytes)} of files, and these come to ${size(bytes)}.`));
    }
    this.#files = wanted;
    this.#changed();
  }

  #changed() {
    this.#key = randomId();
    tab.set(this.draftKey(), this.text.value || null);
    fill(this.#trouble);
    fill(this.#chips, this.#files.map((file, i) =>
      h("span", "chip", h("span", "clip", file.name), h("small", "", size(file.size)),
        iconButton("close", `Remove ${file.name}`, () => {
          this.#files.splice(i, 1);
          this.#changed();
        }))));
  }

  async #send() {
    const prompt = this.text.value.trim();
    if (this.#working || this.text.readOnly || (!prompt && this.#files.length === 0)) return;
    const draftKey = this.draftKey();
    this.text.readOnly = true;
    try {
      await this.deliver({ prompt, files: await Promise.all(this.#files.map(encode)) }, this.#key);
      tab.set(draftKey, null);
      this.#files = [];
      this.write("");
    } catch (error) {
      fill(this.#trouble, failure(error));
    } finally {
      this.text.readOnly = false;
    }
  }
}
