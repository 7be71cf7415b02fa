const MB = 1024 * 1024;

/** Input past one of these is refused at once. Each is far above real use. */
export const LIMITS = {
  promptBytes: 1 * MB,
  configBytes: 1 * MB,
  planBytes: 5 * MB,
  docsBytes: 50 * MB,
  eventBytes: 64 * MB,
  storedFileBytes: 32 * MB,
} as const;
