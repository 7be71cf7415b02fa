import type { Link } from "./reader";

/** An agent would run a prompt such as "/clear the cache on logout" as one of its own commands. */
export function asPlainPrompt(prompt: string): string {
  return prompt.trimStart().startsWith("/") ? `Task: ${prompt}` : prompt;
}

/**
 * Follows notes from being sent to being read. An agent echoes a note when it adds it to the conversation, but the
 * request may still fail or be cut off, so a note is delivered only once the model has answered after the echo.
 */
export class Notes {
  private count = 0;
  private waiting: { text: string; label: string; isEchoed: boolean }[] = [];

  constructor(private readonly link: Link) {}

  /** `encode` makes the line that carries a message to the agent. */
  send(text: string, encode: (message: string) => string): boolean {
    // The label tells equal notes apart, and keeps one that starts with a slash from being run as a command.
    const label = `[Note ${++this.count} from the user, sent while you were working]`;
    const isSent = this.link.send(encode(`${label}\n${text}`));
    if (isSent) this.waiting.push({ text, label, isEchoed: false });
    return isSent;
  }

  echoed(message: string): void {
    for (const note of this.waiting) note.isEchoed ||= message.includes(note.label);
  }

  modelAnswered(): void {
    const delivered = this.waiting.filter((note) => note.isEchoed);
    this.waiting = this.waiting.filter((note) => !note.isEchoed);
    for (const { text } of delivered) this.link.emit({ type: "note_delivered", text });
  }
}
