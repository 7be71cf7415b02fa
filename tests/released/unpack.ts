import { createHmac } from "node:crypto";
import { dirname, join } from "node:path";
import { deflateSync } from "node:zlib";
import { checkout, projectAt, tempDir } from "../support/project";

export const fixtures = projectAt(join(checkout, "tests/fixtures/released/547f8b6"));

interface Recording {
  folder: string;
  savedAt: string;
  files: Record<string, string>;
  objects: Record<string, { type: string; text: string }>;
}

const ISO_TIME = /\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z/g;

/** A recorded project and its HOME in a new folder, as if the release had left them there a minute ago. */
export function unpack(name: string) {
  const { folder, savedAt, files, objects }: Recording = fixtures.json(`${name}.json`);
  const base = projectAt(tempDir("released"));
  const project = projectAt(base.path("project"));
  const shiftMs = Date.now() - 60_000 - Date.parse(savedAt);
  base.write({ "home/.keep": "" });

  for (const [path, recorded] of Object.entries(files)) {
    let text = recorded
      .replaceAll(folder, base.root.replaceAll("\\", "/"))
      .replace(ISO_TIME, (time) => new Date(Date.parse(time) + shiftMs).toISOString());
    if (path.endsWith("/state.json") && JSON.parse(text).workDir !== null) {
      const key = files["project/.git/ralph/key"]?.trim() ?? "";
      text = text.replace(releasedSeal(recorded, key), releasedSeal(text, key));
    }
    const isRegistryEntry = path.startsWith("home/.ralph/registry/");
    base.write({ [isRegistryEntry ? join(dirname(path), releasedEntryName(JSON.parse(text))) : path]: text });
  }
  for (const [id, { type, text }] of Object.entries(objects)) {
    const body = type === "tree" ? treeBytes(text) : Buffer.from(text);
    const loose = deflateSync(Buffer.concat([Buffer.from(`${type} ${body.length}\0`), body]));
    project.write({ [`.git/objects/${id.slice(0, 2)}/${id.slice(2)}`]: loose });
  }

  const worktree = ".msw/ralph/worktrees/job";
  const workDir = project.has(worktree) ? projectAt(project.path(worktree)) : project;
  for (const each of new Set([project, workDir])) each.git("reset", "-q");
  return { project, workDir, home: base.path("home") };
}

function treeBytes(listing: string) {
  const entries = [...listing.matchAll(/^0?(\d+) \w+ (\w+)\t(.+)$/gm)];
  return Buffer.concat(
    entries.flatMap(([, mode, id = "", name]) => [Buffer.from(`${mode} ${name}\0`), Buffer.from(id, "hex")]),
  );
}

// The release's rules for what depends on the folder. They stay as they are, whatever becomes of those in src.

function releasedSeal(stateText: string, key: string) {
  const { id, checks, workDir, settings } = JSON.parse(stateText);
  const { onEnd, setup, agentCommand, agentArgs, notebookMcp, notebookUrl, promptFile, docs } = settings;
  const own = checks.map((check: { command: string }) => check.command);
  const commands = [own, settings.checks, onEnd, setup, agentCommand, agentArgs];
  const sealed = JSON.stringify([id, workDir, commands, notebookMcp, notebookUrl, promptFile, docs]);
  return createHmac("sha256", key).update(sealed).digest("hex");
}

function releasedEntryName({ root, name }: { root: string; name: string }) {
  const slug = root.toLowerCase().replace(/[^a-z0-9]+/g, "-");
  let digest = 0x9e3779b9;
  for (let index = 0; index < root.length; index++) {
    digest = Math.imul(digest ^ root.charCodeAt(index), 0x85ebca6b);
    digest ^= digest >>> 13;
  }
  return `--${slug.replace(/^-/, "").slice(-100)}-${(digest >>> 0).toString(16).padStart(8, "0")}--${name}.json`;
}
