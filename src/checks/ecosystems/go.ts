import type { Check } from "../../types/checks";
import type { Folder } from "../folder";

export function goChecks(project: Folder): Check[] {
  if (!project.has("go.mod")) return [];
  return [
    { kind: "build", command: "go build ./..." },
    { kind: "test", command: "go test ./..." },
    { kind: "lint", command: "go vet ./..." },
  ];
}
