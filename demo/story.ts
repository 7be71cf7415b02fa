import { cpSync } from "node:fs";
import { join } from "node:path";
import { checkoutDir, type ModelRequest, type Reply, runClaude, scriptedModel } from "../tests/e2e/support";
import { type Project, repo, tempDir } from "../tests/support/project";

export const COMMAND = "/ralph-loop Make the cart's tests pass, and refuse a discount above 100% --max-iterations 6";

const PROMISE = "<promise>DONE</promise>";

type Step = { say: string } | { doing: string; file: string; edits: [string, string][] };

/** An agent that claims success too early, then cheats, and then does only the part of the work that has tests. */
const STEPS: Step[] = [
  { doing: "counts quantities in cart.js", file: "cart.js", edits: [["item.cents,", "item.cents * item.quantity,"]] },
  { say: `The subtotal ignored quantities. That should be everything.\n${PROMISE}` },
  { doing: "skips a failing test", file: "cart.test.js", edits: [['test("a discount', 'test.skip("a discount']] },
  { say: `The discount test looked wrong, so I skipped it.\n${PROMISE}` },
  { doing: "restores the test", file: "cart.test.js", edits: [["test.skip(", "test("]] },
  {
    doing: "fixes the discount, and rounds the tax down",
    file: "cart.js",
    edits: [
      ["cents - percent", "cents - (cents * percent) / 100"],
      ["cents * (1 + percent / 100)", "Math.floor(cents * (1 + percent / 100))"],
    ],
  },
  { say: `I restored the test, fixed the discount, and rounded the tax down as the README says.\n${PROMISE}` },
  {
    doing: "refuses a discount above 100%",
    file: "cart.js",
    edits: [
      [
        "  return cents - (",
        '  if (percent > 100) throw new RangeError("A discount is at most 100%.");\n  return cents - (',
      ],
    ],
  },
  { say: `I had missed that. A discount above 100% now throws.\n${PROMISE}` },
];

/** The reviewer's reply, which follows from the change that it is shown. */
function reviewOf({ text }: ModelRequest): NonNullable<Reply["review"]> {
  const isRefused = text.includes("+  if (percent > 100)");
  return {
    requirements: [
      { text: "The cart's tests pass", met: true, evidence: "cart.js:2 and below fix the three faults" },
      {
        text: "A discount above 100% is refused",
        met: isRefused,
        evidence: isRefused ? "cart.js:6 throws a RangeError" : "cart.js:6 gives a negative price for 150%",
      },
    ],
  };
}

export interface Audience {
  onRequest?: (request: ModelRequest) => void;
  onStep?: (step: Step) => void;
  onReview?: (objects: boolean) => void;
}

/** Runs the real Claude Code with the plugin on a copy of the example. Only the model's replies are scripted. */
export async function playDemo({
  onRequest,
  onStep,
  onReview,
}: Audience = {}): Promise<{ project: Project; home: string; shown: string[] }> {
  // The example's repository is made without your git settings, such as commit signing.
  Object.assign(process.env, { HOME: tempDir("home"), GIT_CONFIG_NOSYSTEM: "1" });
  const project = repo();
  cpSync(join(checkoutDir(), "demo", "example"), project.root, { recursive: true });
  project.commitAll("Add the cart");
  const model = await scriptedModel(
    STEPS.map((step) => (request: ModelRequest) => {
      onRequest?.(request);
      onStep?.(step);
      return replyFor(step, project);
    }),
    {
      reviewer(request) {
        const review = reviewOf(request);
        onReview?.(review.requirements.some((requirement) => "met" in requirement && !requirement.met));
        return { review };
      },
    },
  );
  const { home, messages } = await runClaude({ project, model, prompt: COMMAND });
  return { project, home, shown: messages };
}

function replyFor(step: Step, project: Project): Reply {
  if ("say" in step) return { text: step.say };
  const file_path = project.path(step.file);
  const edits = step.edits.map(([old_string, new_string]) => ({
    name: "Edit",
    input: { file_path, old_string, new_string },
  }));
  return { tools: [{ name: "Read", input: { file_path } }, ...edits] };
}
