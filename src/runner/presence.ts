import { rmSync } from "node:fs";
import { join } from "node:path";
import { isoTime } from "../core/lifecycle";
import type { Loop } from "../execution/loop";
import { writeAtomic } from "../system/files";
import { processIdentity } from "../system/process-table";
import type { RalphState } from "../types/state";
import { REGISTRY_VERSION, type RegistryEntry, removeEntry, writeEntry } from "./registry";

const pidPath = (loopDir: string): string => join(loopDir, "pid");

/** What shows other processes that a run is alive: its pid file and its entry in the registry. */
export class Presence {
  private entry: RegistryEntry;

  constructor(
    private readonly loop: Loop,
    { name, id, startedAt, iteration, maxIterations, lastHeartbeat, process: runner }: RalphState,
  ) {
    this.entry = {
      version: REGISTRY_VERSION,
      ...{ name, id, root: loop.store.root, pid: process.pid, identity: runner?.identity ?? "" },
      ...{ startedAt, lastSeen: lastHeartbeat, iteration, maxIterations, agents: [], error: null },
    };
  }

  arrive(): void {
    writeAtomic(pidPath(this.loop.dir), `${process.pid}\n`, { durable: false });
    this.publish({});
  }

  beat({ iteration, maxIterations }: RalphState): void {
    this.publish({ iteration, maxIterations });
  }

  agentStarted(pid: number): void {
    const identity = processIdentity(pid);
    if (identity !== null) this.publish({ agents: [...this.entry.agents, { pid, identity }] });
  }

  /** The next beat publishes it. Until then the entry names a dead process, which is never signalled. */
  agentEnded(pid: number): void {
    this.entry.agents = this.entry.agents.filter((agent) => agent.pid !== pid);
  }

  /** After an error the entry stays, so that `ralph list` shows the failure. */
  leave(error: string | null): void {
    if (error === null) removePresence(this.loop, this.entry.name);
    else {
      rmSync(pidPath(this.loop.dir), { force: true });
      this.publish({ error });
    }
  }

  private publish(changes: Partial<RegistryEntry>): void {
    this.entry = { ...this.entry, ...changes, lastSeen: isoTime(Date.now()) };
    writeEntry(this.entry);
  }
}

export function removePresence(loop: Loop, name: string): void {
  rmSync(pidPath(loop.dir), { force: true });
  removeEntry({ root: loop.store.root, name });
}
