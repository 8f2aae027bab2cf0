import { Problem, events, news, path, request, send } from "../lib/api.js";
import { fill, h, sleep, to } from "../lib/dom.js";
import { button, failure } from "../lib/ui.js";
import { Composer } from "./composer.js";
import { remember, showSessions } from "./sessions.js";
import { Turn } from "./turn.js";

/**
 * Whom a conversation is with: the agent, or the builder.
 * @typedef {object} Partner
 * @property {string} page
 * @property {string} prefix What goes before the paths of its door.
 * @property {string} owner The owner of its sessions.
 * @property {string} placeholder
 * @property {(write: (text: string) => void) => Promise<Child>} welcome
 */

const firstTurns = 20;

export class Conversation {
  /** @type {Map<string, Turn>} */
  #turns = new Map();
  #list = h("div", { role: "log" });
  #status = h("div");
  #earlier = button("Show earlier messages", () => this.#readEarlier(), "more");
  #content = h("div", "column", this.#earlier, this.#list, this.#status);
  #scroller = h("div", "scroller", this.#content);
  /** Whether the view keeps to the end as it grows. */
  #pinned = true;

  /** @param {View} view @param {Partner} partner */
  constructor(view, partner) {
    this.view = view;
    this.partner = partner;
    this.session = view.args[0] ?? "";
    this.composer = new Composer(partner.placeholder, () => `message ${partner.page} ${this.session}`, this.#send.bind(this),
      this.#stop.bind(this));
  }

  async open() {
    this.#earlier.hidden = true;
    this.#listSessions();
    if (this.session) await this.#read(firstTurns);
    else fill(this.#list, h("div", "welcome", await this.partner.welcome((text) => this.composer.write(text))));
    this.#keepToEnd();
    this.#follow();
    const element = h("div", "conversation", this.#scroller, this.composer.element);
    element.ondragover = (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault();
    element.ondrop = (event) => {
      if (!event.dataTransfer?.files.length) return;
      event.preventDefault();
      this.composer.attach(event.dataTransfer.files);
    };
    return element;
  }

  #listSessions() {
    showSessions(this.view.side, this.partner, this.session).catch((error) => fill(this.view.side, failure(error)));
  }

  #keepToEnd() {
    const scroller = this.#scroller;
    let top = 0;
    scroller.onscroll = () => {
      const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 24;
      this.#pinned = atEnd || (this.#pinned && scroller.scrollTop >= top);
      top = scroller.scrollTop;
    };
    const observer = new ResizeObserver(() => this.#pinned && this.session && (scroller.scrollTop = scroller.scrollHeight));
    observer.observe(this.#content);
    observer.observe(scroller);
    this.view.signal.addEventListener("abort", () => observer.disconnect());
  }

  /**
   * Puts those of the last runs that are not yet shown before those that are.
   * @param {number} last
   */
  async #read(last) {
    const { prefix } = this.partner;
    const response = await request("GET", prefix + path`/sessions/${this.session}/events`,
      { query: { last }, signal: this.view.signal });
    /** @type {Map<string, Turn>} */
    const found = new Map();
    for await (const event of events(response)) {
      if (event.status) throw new Problem(event.status, { detail: event.message });
      if (this.#turns.has(event.run)) break;
      if (!found.has(event.run)) found.set(event.run, new Turn(prefix, event.run));
      if (event.type === "start") remember(this.session, event.text ?? "");
      found.get(event.run)?.take(event);
    }
    this.#list.prepend(...[...found.values()].map((turn) => turn.element));
    this.#turns = new Map([...found, ...this.#turns]);
    this.#earlier.hidden = this.#turns.size < last;
  }

  async #readEarlier() {
    const scroller = this.#scroller;
    const fromEnd = scroller.scrollHeight - scroller.scrollTop;
    await this.#read(this.#turns.size * 3);
    scroller.scrollTop = scroller.scrollHeight - fromEnd;
  }

  /** @param {object} message @param {string} key */
  async #send(message, key) {
    const { prefix, page } = this.partner;
    const stream = events(await request("POST", `${prefix}/query`, {
      body: { ...message, session: this.session }, headers: { "Idempotency-Key": key }, signal: this.view.signal,
    }));
    /** @type {API.StartEvent | undefined} */
    const start = (await stream.next().catch(() => null))?.value;
    if (start?.type !== "start") throw new Error("The connection was lost. Send the message again: it will be answered only once.");
    if (!this.session) {
      fill(this.#list);
      history.replaceState(null, "", to(page, start.session));
    }
    this.session = start.session;
    remember(this.session, start.text ?? "");
    const turn = new Turn(prefix, start.run);
    turn.take(start);
    this.#turns.set(turn.run, turn);
    this.#list.append(turn.element);
    this.#pinned = true;
    this.#listSessions();
    this.#follow(stream);
  }

  #unfinished() {
    return [...this.#turns.values()].find((turn) => !turn.done);
  }

  async #stop() {
    const turn = this.#unfinished();
    if (turn) await send("POST", this.partner.prefix + path`/runs/${turn.run}/cancel`);
  }

  /**
   * Follows each unfinished run to its end, through lost connections and restarts.
   * @param {AsyncGenerator<any>} [stream]
   */
  async #follow(stream) {
    const { signal } = this.view;
    for (let turn, pause = 250; (turn = this.#unfinished()) && !signal.aborted; stream = undefined) {
      this.composer.working = true;
      try {
        const headers = { "Last-Event-ID": turn.position };
        stream ??= events(await request("GET", turn.prefix + path`/runs/${turn.run}/events`, { headers, signal }));
        fill(this.#status);
        for await (const event of stream) {
          if (event.status) break;
          turn.take(event);
          if (event.type === "approval" || event.type === "result") news.dispatchEvent(new Event("changed"));
          pause = 250;
        }
      } catch (error) {
        if (error instanceof Problem && [401, 403, 404, 422].includes(error.status)) return fill(this.#status, failure(error));
      }
      if (turn.done) continue;
      fill(this.#status, h("div", "notice warn",
        "The connection was lost. The run goes on, and will show here once the server is back."));
      await sleep((pause = Math.min(pause * 2, 5000)));
    }
    this.composer.working = false;
  }
}
