import { plural } from "../../text/text";
import type { TrackedError } from "../../types/errors";
import type { CheckView } from "../overview";
import { type Badge, CHECKS, describeAge, describeCheck } from "../wording";
import { type Content, type Html, html } from "./html";

// What several sections of the page show. Texts come in already safe.

const MOST_CHECKS = 20;

/** A share of an SVG's width. */
export function percent(share: number): string {
  return `${Number((share * 100).toFixed(3))}%`;
}

export function section(title: string, body: Content): Html {
  return html`<section><h2>${title}</h2>${body}</section>`;
}

export function mark({ mark, tone }: Badge): Html {
  return html`<span class="mark ${tone}" aria-hidden="true">${mark}</span>`;
}

export function command(text: string): Html {
  return html`<code class="command">${text}</code>`;
}

export function notShown(count: number, noun: string): Content {
  return count > 0 && html`<p class="quiet">${plural(count, noun)} not shown.</p>`;
}

export function checkList(checks: CheckView[]): Html {
  const items = checks.slice(0, MOST_CHECKS).map((check) => {
    const badge = CHECKS[check.status];
    return html`<li>${mark(badge)}<code>${check.command}</code> <span class="${badge.tone}">${describeCheck(check)}</span></li>`;
  });
  return html`<ul class="checks">${items}</ul>${notShown(checks.length - items.length, "more check")}`;
}

export function errorList(errors: TrackedError[], total: number): Html {
  const items = errors.map((error) => {
    const place = error.file && html`<b>${error.file}${error.line !== null && `:${error.line}`}</b> `;
    const age = describeAge(error);
    return html`<li><code>${place}${error.message}</code>${age && html` <span class="tag warn">${age}</span>`}</li>`;
  });
  return html`<ul class="errors">${items}</ul>${notShown(total - errors.length, "more error")}`;
}
