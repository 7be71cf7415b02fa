/** A program and its arguments. */
export type Words = string[];

const PIECE = /[;&|()\n]+|(?:[^\s;&|()'"\\]+|'[^']*'?|"[^"]*"?|\\[\s\S]?){1,200}/g;
const LAUNCHER = /^(?:\w+=.*|env|exec|time|cross-env|npx|bunx|c8|nyc|then|do|if|!|\{)$/s;
const LAUNCHER_PAIR = /^(?:(?:uv|poetry|pipenv|pdm|hatch) run|(?:npm|pnpm|yarn|bundle) exec)$/;

/** The commands of a shell line, unquoted, each without the variables and launchers in front of its program. */
export function commandsOf(line: string): Words[] {
  const commands: Words[] = [[]];
  for (const [piece] of line.replaceAll("\\\n", " ").matchAll(PIECE)) {
    if (/^[;&|()\n]/.test(piece)) commands.push([]);
    else commands.at(-1)?.push(piece.replace(/'([^']*)'|"([^"]*)"/g, "$1$2"));
  }
  return commands.map(withoutLaunchers).filter((words) => words.length > 0);
}

function withoutLaunchers(words: Words): Words {
  let start = 0;
  for (;;) {
    const word = words[start] ?? "";
    if (LAUNCHER_PAIR.test(`${word} ${words[start + 1]}`) || word === "timeout") start += 2;
    else if (LAUNCHER.test(word) || word.startsWith("-")) start += 1;
    else return words.slice(start);
  }
}

export function baseName(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

export function programOf(words: Words): string {
  return baseName(words[0] ?? "");
}

/** True for a line that cannot fail, such as `echo "no tests yet"`. */
export function doesNothing(line: string): boolean {
  return commandsOf(line).every((words) => /^(?:(?:echo|printf|true|:)(?: |$)|exit(?: 0)?$)/.test(words.join(" ")));
}
