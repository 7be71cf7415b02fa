/** A host that a sandbox may reach. */
export interface HostRule {
  /** In lower case. `*.example.com` stands for every name below that one. An IPv6 address is in brackets. */
  host: string;
  /** Null for any. */
  port: number | null;
}

const LABEL = "[a-z\\d_](?:[a-z\\d_-]{0,62})";
const RULE = new RegExp(
  `^(\\*(?:\\.${LABEL}){2,20}|${LABEL}(?:\\.${LABEL}){0,20}|\\[[a-f\\d:]{2,39}\\])\\.?(?::(\\d{1,5}))?$`,
);

/** Reads `HOST` or `HOST:PORT`, or takes them from a pasted URL that has no path. Null for anything else. */
export function parseHost(text: string): HostRule | null {
  const bare = text
    .trim()
    .toLowerCase()
    .replace(/^https?:\/\/([^/]*)\/?$/, "$1");
  const [, host, port] = RULE.exec(bare) ?? [];
  if (host === undefined || (port !== undefined && (Number(port) < 1 || Number(port) > 65_535))) return null;
  return { host, port: port === undefined ? null : Number(port) };
}

export function writeHost({ host, port }: HostRule): string {
  return port === null ? host : `${host}:${port}`;
}

export function allowsHost(rules: HostRule[], target: HostRule): boolean {
  return rules.some(
    ({ host, port }) =>
      (port === null || port === target.port) &&
      (host.startsWith("*.") ? target.host.endsWith(host.slice(1)) : host === target.host),
  );
}

export function isLoopback({ host }: HostRule): boolean {
  return /^(?:localhost|127(?:\.\d+){3}|\[::1\])$/.test(host);
}
