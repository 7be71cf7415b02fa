import type { Repository } from "./locate";

/** Where one loop works. */
export interface Site extends Repository {
  /** The project folder: the work tree or a folder in it. */
  root: string;
  /** The way from the work tree to `root`: "" or such as "packages/app/". */
  prefix: string;
  loopId: string;
}
