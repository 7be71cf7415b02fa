// Every pattern here is tried on an assertion's normalized text: its tokens, less brackets and commas.

/** Assertions that hold for nearly any value. The group is what they look at. */
const VACUOUS = [
  /^(?:await )?expect (.+?) \. (?:resolves \. )?(?:toBe(?:Defined|Truthy)|not \. toBe(?:Null|Undefined|Falsy| null| undefined)|to\w+ expect \. anything)$/,
  /^expect (.+?) \. (?:to \. (?:exist|be \. ok|not \. be \. (?:null|undefined))|to be_truthy|(?:not_to|to_not) be_nil)$/,
  /^assert (.+?) (?:is not|!=) None(?: ".*)?$/,
  /^assert ! (.+?) \. is_(?:some|ok)(?: ".*)?$/,
  /^assertThat (.+?) \. isNotNull$/,
  /^(?:assert|require) \. Not(?:Nil|Empty|Zero) t (.+)$/,
  /^(?:(?:self|Assert|Assertions) \. )?(?:assert(?:IsNotNone|NotNull|True|_not_nil)|refute_nil) (.+)$/,
  /^(?:assert \. ok|t \. (?:ok|truthy)|(?:ASSERT|EXPECT)_TRUE|assert) (.+)$/,
];
const COMPARES = / (?:[=!]==?|[<>]|in|is|instanceof) /;
const PINS_VALUE =
  / ===? |\bto(?:Be|BeCloseTo|Contain|HaveLength|Match\w*) |[eE]quals?(?:To)? |(?:\b|_)(?:eql?|EQ) |^t \. is /;
/** Comparing with one of these says no more than a bare assertion does. */
const NO_VALUE = /\b(?:true|True|None|null|undefined|nil|not|Not\w+)\b|not[A-Z]|assertNot/;
/** Longer ones are real assertions, and would make the patterns slow. */
const LONGEST = 500;

function vacuousSubject(text: string): string | undefined {
  if (text.length > LONGEST) return undefined;
  const subject = VACUOUS.map((form) => form.exec(text)?.[1]).find(Boolean);
  return subject === undefined || COMPARES.test(subject) ? undefined : subject;
}

/** Whether all that came in place of a comparison only asks that the same thing exists. */
export function becameVacuous(lost: string[], added: string[]): boolean {
  const subjects = added.map(vacuousSubject);
  if (subjects.includes(undefined)) return false;
  const comparisons = lost.filter((text) => PINS_VALUE.test(text) && !NO_VALUE.test(text.replace(/"[^"]*"/g, "")));
  const code = ` ${comparisons.join(" \n ")} `;
  return subjects.slice(0, 50).some((subject) => code.includes(` ${subject} `));
}

const RELATIONS = [
  /^(?:!|!==?|not|not_to|to_not|assert_ne|refute\w*|\w*(?:Not|not)[A-Z]\w*)$/,
  /^(?:[=!]==?|is|toBe|eql?|assert_(?:eq|ne)|\w+_EQ|\w*[eE]quals?(?:To)?)$/,
  /^(?:>|\w*Greater\w*)$/,
  /^(?:<|\w*Less\w*)$/,
  /^(?:in|includes?|contains|toContain|assertIn)$/,
];
const WORDING = /^(?:expect|assert|assertTrue|assertThat|require|ok|self|t|to|[^\w"$]+)$/;

/** What a condition or an assertion says, however it is worded. */
function claimOf(text: string): { relations: string; operands: string } {
  const words: string[] = text.replace(/^(assert\w*) !/, "$1").match(/"[^"]*"|\S+/g) ?? [];
  const operands = words.filter((word) => !WORDING.test(word) && !RELATIONS.some((form) => form.test(word)));
  return {
    relations: RELATIONS.flatMap((form, index) => (words.some((word) => form.test(word)) ? [index] : [])).join(),
    operands: operands.sort().join(" "),
  };
}

/** `if (x === 1) expect(x).toBe(1)`: the assertion runs only when it holds. */
export function mirrors(condition: string, assertion: string): boolean {
  if (vacuousSubject(assertion) === condition) return true;
  const [asked, asserted] = [claimOf(condition), claimOf(assertion)];
  return asked.relations !== "" && asked.relations === asserted.relations && asked.operands === asserted.operands;
}
