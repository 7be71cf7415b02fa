const words = (list: string): string[] => list.trim().split(/\s+/);

const ENGLISH = words(`
  a about after again all also am an and any are as at be because been before being both but by can cannot could did
  didn do does doesn don each either for from get gets got had has have here how i if in instead into is isn it its
  just like may me more most must my no none nor not now of off on once one only or other our out over per same see
  should so some still such than that the their them then there these they this those to too two under until up us use
  used uses using very via want was way we were what when where whether which while who why will with without would yet
  you your`);

/** What tools say about any error, and so about none in particular. */
const BOILERPLATE = words(`
  actual assert assertion assertionerror assignable called code command deep deeply defined equal equality equals err
  err_assertion error exception exist exit exited expect expected fail failed failing failure false fatal file find
  found function invalid js jsx line missing mjs name never node node_modules npm null number object ok panicked
  properties property py rangeerror read reading received referenceerror return run spec src strict strictly string
  syntaxerror test thread threw throw thrown tobe toequal tostrictequal traceback true ts tsx type typeerror uncaught
  undefined unexpected unknown value valueerror warning`);

const IGNORED = new Set([...ENGLISH, ...BOILERPLATE].map(stem));

/** Enough for `retries`, `retried` and `retrying` to meet `retry`. */
function stem(word: string): string {
  if (word.length < 4 || /[^a-z]/.test(word)) return word;
  const base = word.replace(/ie[sd]$/, "y").replace(/(?<![su])s$/, "");
  return base.replace(/(?<=...)(?:ing|ed|e)$/, "").replace(/(?<=..)(.)\1$/, "$1");
}

/** Scripts without spaces are read in pairs of characters. */
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]+/gu;
const WORD = /[\p{L}\p{M}\p{N}_]+/gu;

/** The words that say what a text is about. `parseConfig` gives itself, `parse` and `config`. */
export function termsOf(text: string): string[] {
  const spaced = text.normalize("NFC").replace(UNSPACED, (run) => ` ${pairsOf(run).join(" ")} `);
  const terms: string[] = [];
  for (const [word] of spaced.matchAll(WORD)) {
    if (word.length > 64 || !addTerm(terms, word)) continue;
    const parts = word.split(/_+|(?<=\p{Ll})(?=\p{Lu})/u);
    if (parts.length > 1) for (const part of parts) addTerm(terms, part);
  }
  return terms;
}

function addTerm(terms: string[], word: string): boolean {
  const term = stem(word.toLowerCase());
  // Short numbers are mostly lines and counts; three digits may be a status.
  const counts = term.length > 1 && !/^\d\d$/.test(term) && !IGNORED.has(term);
  if (counts) terms.push(term);
  return counts;
}

function pairsOf(run: string): string[] {
  const characters = [...run];
  return characters.slice(1).map((character, index) => characters[index] + character);
}

/** The terms that name one thing exactly: `TS2304`, `E0382`, `ERR_REQUIRE_ESM`, `DATABASE_URL`. */
export function codesIn(text: string): string[] {
  const codes = (text.match(WORD) ?? []).filter((word) =>
    /^[A-Z]{1,8}(?:\d{4,8}|[A-Z\d]{0,30}_[A-Z\d_]{2,50})$/.test(word),
  );
  return codes.map((code) => code.toLowerCase()).filter((code) => !IGNORED.has(code));
}
