import { plural } from "../../text/text";
import { errorLine } from "../overview";
import { describeLife, type ErrorLife, errorLives } from "./error-lives";
import { type Content, type Html, html } from "./html";
import type { Report } from "./model";
import { notShown, percent, section } from "./pieces";

const UNFOLDED = 6;
const MOST_LIVES = 40;
const MOST_SPANS = 250;

/** A row for each error, with a strip that is filled where the error was there. */
export function errorHistory({ iterations }: Report): Content {
  const lives = errorLives(iterations);
  if (lives.length === 0 || iterations.length === 1) return null;
  const length = iterations.at(-1)?.number ?? 1;
  const count = (wanted: (life: ErrorLife) => boolean): number => lives.filter(wanted).length;
  const totals = [
    `${lives.length} appeared`,
    `${count(({ fate }) => fate === "fixed")} gone`,
    `${count(({ spans }) => spans.length > 1)} came back`,
    `${count(({ fate }) => fate === "open")} still there`,
  ];
  const partial = iterations.some(({ record }) => record.errors.length < record.errorCount);
  const rows = lives.slice(0, MOST_LIVES).map((life) => lifeRow(life, length));
  const folded = rows.slice(UNFOLDED);
  return section("How the errors came and went", [
    html`<p class="quiet">${totals.join(" · ")}${partial && ", of those that the records list"}. Each strip runs from iteration 1 to ${length}.</p>
      <ul class="lives">${rows.slice(0, UNFOLDED)}</ul>`,
    folded.length > 0 &&
      html`<details><summary>${plural(folded.length, "more error")}</summary><ul class="lives">${folded}</ul></details>`,
    notShown(lives.length - rows.length, "more error"),
  ]);
}

function lifeRow(life: ErrorLife, length: number): Html {
  const tone = { open: "bad", fixed: "quiet", unknown: "warn" }[life.fate];
  const spans = life.spans
    .slice(-MOST_SPANS)
    .map(
      ({ from, to }) =>
        html`<rect class="bar ${tone}" x="${percent((from - 1) / length)}" width="${percent(Math.max(0.004, (to - from + 1) / length))}" height="10"/>`,
    );
  return html`<li><code>${errorLine(life.error, 200)}</code>
    <div><svg aria-hidden="true" width="100%" height="10"><rect class="track" width="100%" height="10"/>${spans}</svg>
    <span class="${tone}">${describeLife(life)}</span></div></li>`;
}
