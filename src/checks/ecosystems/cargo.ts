import type { Check } from "../../types/errors";
import type { Folder } from "../scripts";

export function cargoChecks(project: Folder): Check[] {
  const manifest = project.read("Cargo.toml");
  if (manifest === null) return [];
  // At a root that is also a package, Cargo leaves out the other members unless told.
  const scope = /^\[workspace\]/m.test(manifest) ? " --workspace" : "";
  // Clippy is an optional component, so it runs only where the project has set it up.
  const usesClippy = project.has("clippy.toml") || project.has(".clippy.toml") || manifest.includes("lints.clippy]");
  return [
    { kind: "build", command: `cargo build${scope}` },
    // Otherwise the first test binary that fails hides the failures of the others.
    { kind: "test", command: `cargo test${scope} --no-fail-fast` },
    ...(usesClippy ? [{ kind: "lint", command: `cargo clippy${scope}` } as const] : []),
  ];
}
