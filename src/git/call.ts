export interface GitCall {
  cwd: string;
  args: string[];
  /** An index file to use in place of the user's. */
  index?: string;
  /** Must not be empty: simple-git would leave stdin open. */
  input?: string | Buffer;
  env?: NodeJS.ProcessEnv;
  /** Each is `name=value`. */
  settings?: string[];
  /** Takes stdout as it comes, and none of it is kept. */
  onOutput?: (chunk: Buffer) => void;
}

export interface GitResult {
  exitCode: number;
  stdout: Buffer;
  stderr: string;
}

/** A call with its whole environment and all its settings. Rejects only when git could not be started. */
export type GitRunner = (call: GitCall & Required<Pick<GitCall, "env" | "settings">>) => Promise<GitResult>;
