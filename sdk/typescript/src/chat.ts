import type { Artifact, CastEvent, Query, Upload } from "./events.js";
import { followCall, resume, told } from "./resume.js";
import { type CallOptions, segment, type Transport } from "./transport.js";

export interface QueryOptions {
  /** Aborting cancels the run. */
  signal?: AbortSignal;
  /** A query with the key of an earlier one gets that one's run. The default is a new key. */
  idempotencyKey?: string;
}

export interface FollowOptions extends CallOptions {
  /** The id of the last event that you have. */
  after?: string;
}

export interface ReplayOptions extends CallOptions {
  /** Only this many of the latest runs. */
  last?: number;
}

/** How long an aborted query waits to learn which run it has to cancel, and then for the cancel. */
const CANCEL_MS = 2_000;

/** Conversations with the agent, or with its builder. */
export class Chat {
  readonly #transport: Transport;
  readonly #prefix: string;
  readonly #resumeTimeout: number;

  constructor(transport: Transport, prefix: string, resumeTimeout = 60_000) {
    this.#transport = transport;
    this.#prefix = prefix;
    this.#resumeTimeout = resumeTimeout;
  }

  /**
   * Starts a run and yields its events up to its result, reconnecting where it left off if the stream breaks.
   * Leaving the loop only hangs up: the run goes on.
   */
  async *query(query: Query | string, { signal, idempotencyKey = randomKey() }: QueryOptions = {}): AsyncGenerator<CastEvent, void> {
    signal?.throwIfAborted();
    const json = typeof query === "string" ? { prompt: query } : { ...query, files: query.files?.map(encodeUpload) };
    const first = { method: "POST", path: `${this.#prefix}/query`, json, header: { "Idempotency-Key": idempotencyKey } };

    const connection = new AbortController();
    const hangUp = () => connection.abort(signal?.reason);
    let run: string | undefined;
    let canceling: Promise<void> | undefined;
    let grace: ReturnType<typeof setTimeout> | undefined;
    const stop = () => {
      if (run === undefined) {
        grace = setTimeout(hangUp, CANCEL_MS);
        return;
      }
      // The run may have ended, or the server be gone. Either way the caller gets the abort.
      canceling ??= this.cancel(run, { signal: timeoutSignal(CANCEL_MS) }).catch(() => {});
      hangUp();
    };
    signal?.addEventListener("abort", stop);
    try {
      for await (const event of resume(this.#transport, this.#prefix, first, this.#resumeTimeout, connection.signal)) {
        run = event.run;
        if (signal?.aborted) {
          stop();
          throw signal.reason;
        }
        yield event;
      }
    } finally {
      signal?.removeEventListener("abort", stop);
      clearTimeout(grace);
      await canceling;
    }
  }

  /** Yields the events of a run, live or finished, and reconnects as `query` does. Aborting only hangs up. */
  async *follow(run: string, { after, signal }: FollowOptions = {}): AsyncGenerator<CastEvent, void> {
    yield* resume(this.#transport, this.#prefix, followCall(this.#prefix, run, after), this.#resumeTimeout, signal);
  }

  /** Yields the events of a session's runs as they stand. A run that lacks its result can be followed. */
  async *replay(session: string, { last, signal }: ReplayOptions = {}): AsyncGenerator<CastEvent, void> {
    yield* told(this.#transport, { method: "GET", path: `${this.#prefix}/sessions/${segment(session)}/events`, query: { last }, signal });
  }

  /** Resolves once the run has stopped. */
  async cancel(run: string, { signal }: CallOptions = {}): Promise<void> {
    await this.#transport.nothing({ method: "POST", path: `${this.#prefix}/runs/${segment(run)}/cancel`, signal });
  }

  /** Answers an approval event. Approving takes the approve scope; the model is told a denial's reason. */
  async decide(approval: string, verdict: { approved: boolean; reason?: string }, { signal }: CallOptions = {}): Promise<void> {
    await this.#transport.nothing({ method: "POST", path: `${this.#prefix}/approvals/${segment(approval)}`, json: verdict, signal });
  }

  /** Fetches the file of a file event. */
  async download(file: Artifact, { signal }: CallOptions = {}): Promise<Blob> {
    // Anything else could make the address that of another host, which would get the token.
    if (!file.url.startsWith("/")) throw new TypeError("a file's url is a path on the server");
    return this.#transport.blob({ method: "GET", path: file.url, signal });
  }
}

function encodeUpload(file: Upload): object {
  if (!("data" in file)) return file;
  let binary = "";
  for (let at = 0; at < file.data.length; at += 8192) {
    // Spreading the bytes would go through an iterator, which takes four times as long.
    binary += Reflect.apply(String.fromCharCode, null, file.data.subarray(at, at + 8192));
  }
  return { ...file, data: btoa(binary) };
}

/** Unlike randomUUID, this also works on a page that is served over plain HTTP. */
function randomKey(): string {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}

/** AbortSignal.timeout, which TypeScript 4.8 does not know of. */
function timeoutSignal(ms: number): AbortSignal {
  return (AbortSignal as unknown as { timeout(ms: number): AbortSignal }).timeout(ms);
}
