import type { Check } from "../../types/errors";
import type { Folder } from "../scripts";

export function goChecks(project: Folder): Check[] {
  if (!project.has("go.mod")) return [];
  return [
    { kind: "build", command: "go build ./..." },
    { kind: "test", command: "go test ./..." },
    { kind: "lint", command: "go vet ./..." },
  ];
}
