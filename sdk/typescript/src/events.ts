/** A message for the agent. Its limits can only narrow the agent's own. */
export interface Query {
  prompt?: string;
  /** The conversation to go on with. An id that is not in use starts one. */
  session?: string;
  /** The person that you speak for, who gets a memory of their own. */
  user?: string;
  /** These are saved in the workspace. */
  files?: Upload[];
  /** A JSON Schema that the answer has to meet. */
  output_schema?: object;
  /** Only these of the agent's tools may be used. An empty list allows none. */
  allowed_tools?: string[];
  max_turns?: number;
  /** In seconds. */
  timeout?: number;
  /** Tightens the guard rails on the sandboxes that the run can spawn. */
  composite?: { max_sandboxes?: number; max_total_spawns?: number; allowed_providers?: string[] };
  /** Start with this many branches or, with 1, have none. More than agent.yaml allows takes the admin scope. */
  branches?: number;
  evaluator?: "llm-judge" | "schema" | "custom";
}

export type Upload = { name: string; media_type?: string } & ({ text: string } | { data: Uint8Array });

/** A file that the server keeps with a run. */
export interface Artifact {
  name: string;
  media_type: string;
  size: number;
  /** A path on the server. */
  url: string;
}

interface Told {
  /** The position in the run after this event, from which `follow` can go on. */
  id: string;
  run: string;
}

interface OfCall extends Told {
  /** A later reply of the model may use the same id again. */
  call: string;
  tool: string;
}

/** A run's first event, with what was asked. */
export interface StartEvent extends Told {
  type: "start";
  session: string;
  revision?: string;
  text?: string;
  files?: Artifact[];
}

/** The next piece of the answer. */
export interface TextEvent extends Told {
  type: "text";
  text: string;
}

/** The next piece of the model's reasoning. */
export interface ThinkingEvent extends Told {
  type: "thinking";
  text: string;
}

export interface ToolUseEvent extends OfCall {
  type: "tool_use";
  arguments: Record<string, unknown>;
}

export interface ToolResultEvent extends OfCall {
  type: "tool_result";
  text?: string;
  failed?: boolean;
}

/** A call waits until someone gives `approval` to `decide`. */
export interface ApprovalEvent extends OfCall {
  type: "approval";
  approval: string;
  arguments: Record<string, unknown>;
  reason?: string;
  /** Missing when the call has been decided since. */
  pending?: boolean;
  /** The sub-agent or the branch that made the call, if the run itself did not. */
  agent?: string;
  branch?: number;
}

export interface DecisionEvent extends OfCall {
  type: "decision";
  approval: string;
  approved?: boolean;
  by?: string;
  reason?: string;
}

interface OfChild extends Told {
  /** The id of the child run, which has events of its own. */
  child: string;
  /** A child is either a sub-agent, or a branch, numbered from 1. */
  agent?: string;
  branch?: number;
}

export interface ChildStartEvent extends OfChild {
  type: "child_start";
  call?: string;
  model?: string;
}

/** The child's model has called these tools. A remote agent has a `call` instead, and a `reason` while it waits for an approval. */
export interface ChildProgressEvent extends Omit<OfChild, "child"> {
  type: "child_progress";
  child?: string;
  call?: string;
  turns?: number;
  tools?: string[];
  reason?: string;
}

export interface ChildEndEvent extends OfChild, Pick<ResultEvent, "state" | "reason" | "turns" | "usage"> {
  type: "child_end";
}

/** The branch that won. The model and the usage are the judge's. */
export interface BranchSelectedEvent extends OfChild, Pick<ResultEvent, "reason" | "model" | "usage"> {
  type: "branch_selected";
  /** For each branch in order, from 0 to 1. */
  scores?: number[];
}

/** A file that the run made or changed. */
export interface FileEvent extends Told {
  type: "file";
  file: Artifact;
}

/** Why the run failed. Its result follows. */
export interface FailureEvent extends Told {
  type: "error";
  message: string;
}

/** A run's last event. */
export interface ResultEvent extends Told {
  type: "result";
  session: string;
  state: "completed" | "failed" | "canceled";
  /** The whole answer. */
  text?: string;
  /** The answer as data, when there is an output schema. */
  output?: unknown;
  reason?: string;
  model?: string;
  turns?: number;
  /** The cost is in US dollars, and leaves out calls that are `unpriced`. */
  usage: { input_tokens: number; output_tokens: number; cost: number; unpriced?: boolean };
  duration_ms?: number;
  /** The files that were too many or too large to keep. */
  left_out?: string[];
}

/** Drop all that you have of the run: a reply was made again in other words, so it is told anew. */
export interface ResetEvent {
  type: "reset";
  id?: undefined;
  run: string;
}

export type CastEvent =
  | StartEvent
  | TextEvent
  | ThinkingEvent
  | ToolUseEvent
  | ToolResultEvent
  | ApprovalEvent
  | DecisionEvent
  | ChildStartEvent
  | ChildProgressEvent
  | ChildEndEvent
  | BranchSelectedEvent
  | FileEvent
  | FailureEvent
  | ResultEvent
  | ResetEvent;
