import { can, path, send } from "../lib/api.js";
import { append, fill, h, to } from "../lib/dom.js";
import { cost, count, duration, tokens } from "../lib/format.js";
import { Markdown } from "../lib/markdown.js";
import { badge, button, copyButton, fileButton, fold } from "../lib/ui.js";
import { Call, approvalCard } from "./call.js";

/** Laying out a whole pasted file would hold the page up each time that its conversation is opened. */
const shownLength = 20_000;

/** @param {string} text */
function message(text) {
  if (text.length <= shownLength) return h("p", "", text);
  const start = h("p", "", text.slice(0, shownLength).replace(/[\ud800-\udbff]$/, ""), "…");
  const all = button("Show all", () => {
    fill(start, text);
    all.remove();
  }, "link");
  return [start, all];
}

/** One run, drawn from its events. */
export class Turn {
  element = h("article", "turn");
  /** The id of the last event, from which to go on. */
  position = "";
  done = false;

  #reply = h("div");
  /**
   * By the id of a call, of a child run, or of an approval.
   * @type {Map<string, Call>}
   */
  #calls = new Map();
  /**
   * What the next piece is added to, if it is of the same type.
   * @type {{type: string, text: Markdown} | undefined}
   */
  #writing;

  /** @param {string} prefix The door's. @param {string} run */
  constructor(prefix, run) {
    this.prefix = prefix;
    this.run = run;
  }

  /** @param {API.CastEvent} event */
  take(event) {
    this.position = event.id ?? "";
    if (event.type !== this.#writing?.type) {
      this.#writing?.text.flush();
      this.#writing = undefined;
    }
    switch (event.type) {
      case "start": // which also follows a reset
        this.#calls.clear();
        this.#reply = h("div", { className: "reply", "aria-busy": "true" });
        return fill(this.element, h("div", "asked", event.text && message(event.text), event.files?.map(fileButton)),
          this.#reply);
      case "text":
      case "thinking":
        return this.#write(event);
      case "tool_use":
        return this.#add(event.call, event);
      case "approval":
        return this.#ask(event);
      case "decision": {
        const call = this.#calls.get(event.approval);
        call?.decided(event);
        // A child's call has its result in the child's run.
        return call === this.#calls.get(event.call) || call?.end({});
      }
      case "child_start":
        return event.branch && this.#add(event.child, { tool: `branch ${event.branch}`, arguments: { model: event.model } });
      case "child_end":
        return this.#calls.get(event.child)?.end({ text: event.reason, failed: event.state === "failed" });
      case "branch_selected":
        this.#calls.get(event.child)?.show(badge("chosen"));
        return this.#calls.get(event.child)?.end({ text: event.reason });
      case "tool_result":
        return this.#calls.get(event.call)?.end(event);
      case "file":
        return this.#reply.append(fileButton(event.file));
      case "result":
        return this.#finish(event);
    }
  }

  /** @param {string} id @param {{tool: string, arguments: unknown}} use */
  #add(id, use) {
    const call = new Call(use);
    this.#calls.set(id, call);
    this.#reply.append(call.element);
    return call;
  }

  /** @param {API.ApprovalEvent} asked */
  #ask(asked) {
    const { approval, agent, branch } = asked;
    const child = agent ? `the sub-agent ${agent}` : branch ? `branch ${branch}` : "";
    // A child's call has no line here until it asks.
    const call = (!child && this.#calls.get(asked.call)) || this.#add(approval, asked);
    this.#calls.set(approval, call);
    const decide = (/** @type {API.Decision} */ body) => send("POST", this.prefix + path`/approvals/${approval}`, { body });
    if (asked.pending) call.ask(approvalCard(asked, decide, child && h("small", "", `For ${child}`)));
  }

  /** @param {API.TextEvent | API.ThinkingEvent} piece */
  #write({ type, text }) {
    if (!this.#writing) {
      const { element } = (this.#writing = { type, text: new Markdown() }).text;
      this.#reply.append(type === "text" ? element : fold(h("span", "muted", "Thinking"), () => element, "call thought"));
    }
    this.#writing.text.add(text);
  }

  /** @param {API.ResultEvent} result */
  #finish({ state, reason, text, usage, model, duration_ms, left_out }) {
    this.done = true;
    this.#reply.removeAttribute("aria-busy");
    for (const call of this.#calls.values()) call.end({});
    const failed = state === "failed";
    const remedy = failed && can("admin") && /key|model/i.test(reason ?? "") &&
      ["\n", h("a", { href: to("model") }, "Open Model and keys")];
    const facts = [model, duration(duration_ms ?? 0), tokens(usage) > 0 && count(tokens(usage), "token"),
      usage.cost > 0 && !usage.unpriced && cost(usage.cost)];
    const line = facts.filter(Boolean).join(" · ");
    append(this.#reply, [
      state === "canceled" ? h("p", "muted", "Stopped.") : reason &&
        h("div", `notice lines ${failed ? "bad" : ""}`, reason, remedy),
      left_out && h("div", "notice warn", `These files were not kept: ${left_out.join(", ")}`),
      h("footer", "", text && copyButton(() => text),
        can("read") ? h("a", { href: to("runs", this.run), title: "See the timeline" }, line) : line),
    ]);
  }
}
