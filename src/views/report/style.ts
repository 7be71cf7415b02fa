/** The page's only style sheet. Its hash is in the Content-Security-Policy, so a `style` attribute has no effect. */
export const STYLE = `
:root { color-scheme: light dark;
  --page: #fff; --panel: #f5f6f8; --line: #d9dde3; --text: #1c2128; --quiet: #59626d;
  --good: #14702f; --bad: #c0222d; --warn: #855800; --busy: #0b5fc4; --add: #e0f7e5; --del: #ffe9e8; }
@media (prefers-color-scheme: dark) { :root {
  --page: #111419; --panel: #1a1f26; --line: #333b45; --text: #e4e9ef; --quiet: #9ca6b2;
  --good: #56d178; --bad: #ff8078; --warn: #e5b44a; --busy: #72b3ff; --add: #14301f; --del: #3d1b1e; } }

* { box-sizing: border-box; }
body { margin: 0; background: var(--page); color: var(--text); font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere; }
main { max-width: 62rem; margin: 0 auto; padding: 1.5rem 1rem 3rem; }
h1, h2, h3, p, ul, dl, dd, figure, pre, blockquote { margin: 0; padding: 0; }
ul { list-style: none; }
h2 { font-size: 1rem; margin-bottom: .4rem; }
h3 { font-size: .8rem; margin: 1rem 0 .3rem; color: var(--quiet); text-transform: uppercase; letter-spacing: .04em; }
section, .pair, footer { margin-top: 1.75rem; }
code, pre, .file { font: 13px/1.5 ui-monospace, SFMono-Regular, Menlo, Consolas, monospace; }
a { color: var(--busy); text-underline-offset: .15em; }
:focus-visible { outline: 2px solid var(--busy); outline-offset: -2px; }
.good { color: var(--good); } .bad { color: var(--bad); } .warn { color: var(--warn); }
.busy, .best { color: var(--busy); } .quiet { color: var(--quiet); }
p.quiet, span.quiet, footer { font-size: .875rem; }
.text { white-space: pre-wrap; }
.mark { display: inline-block; width: 1.3em; font-weight: 700; }
.tag { padding: 0 .5em; border: 1px solid; border-radius: 1em; font-size: .75rem; white-space: nowrap; }
.command { display: inline-block; padding: .15rem .5rem; border: 1px solid var(--line); border-radius: 5px;
  background: var(--page); white-space: pre-wrap; -webkit-user-select: all; user-select: all; }

.title { margin: .15rem 0 1rem; font-size: 1.15rem; font-weight: 600; line-height: 1.35; }
.outcome { padding: 1rem 1.25rem; border-left: 5px solid; border-radius: 6px; background: var(--panel); }
.outcome > :not(h1) { color: var(--text); }
.outcome h1 { font-size: 1.7rem; line-height: 1.25; margin-bottom: .25rem; }
.outcome h2 { margin-top: 1rem; }
.steps { display: grid; grid-template-columns: fit-content(50%) 1fr; gap: .35rem 1rem; place-items: baseline start; }
.steps li { display: contents; }
.figures { display: flex; flex-wrap: wrap; gap: .75rem; margin-top: .75rem; }
.figures div { flex: 1 1 9rem; padding: .6rem 1rem; border: 1px solid var(--line); border-radius: 6px; }
.figures dt, .figures small { color: var(--quiet); font-size: .875rem; font-weight: 400; }
.figures small { white-space: nowrap; }
.figures dd { font-size: 1.5rem; font-weight: 600; line-height: 1.3; }

.checks li { padding: .1rem 0 .1rem 1.3em; } .checks .mark { margin-left: -1.3em; }
.checks code { margin-right: .5rem; }
.errors li { margin: .35rem 0; padding-left: .7rem; border-left: 2px solid var(--bad); }
.errors code { white-space: pre-wrap; }
.notes { list-style: disc; padding-left: 1.2rem; color: var(--quiet); }

.pair { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(20rem, 100%), 1fr)); gap: 1.5rem 2.5rem; }
figcaption h2 { display: inline; margin-right: .4rem; }
svg { display: block; overflow: visible; }
svg text { fill: var(--quiet); font-size: 11px; } svg text.best { fill: var(--busy); font-size: 12px; font-weight: 700; }
svg line { stroke: var(--line); }
.bar { fill: currentColor; opacity: .85; } a:hover .bar { opacity: 1; }
.band { fill: var(--busy); opacity: .16; } .track { fill: var(--line); opacity: .5; }
.lives li { display: grid; grid-template-columns: 3fr 2fr; gap: .25rem 1.5rem; padding: .5rem 0; border-bottom: 1px solid var(--line); }
.lives svg { margin: .3rem 0 .1rem; overflow: hidden; border-radius: 2px; } .lives span { font-size: .8rem; }

table { width: 100%; border-collapse: collapse; }
th, td { padding: .45rem 1rem .45rem 0; border-bottom: 1px solid var(--line); text-align: left; vertical-align: baseline; font-weight: 400; }
td, thead th { white-space: nowrap; } thead th { color: var(--quiet); font-size: .8rem; }

.iterations, .prompt { border: 1px solid var(--line); border-radius: 6px; }
.iterations details { content-visibility: auto; contain-intrinsic-size: auto 2.4rem; }
.iterations details + details { border-top: 1px solid var(--line); }
summary { display: flex; gap: .1rem .6rem; align-items: baseline; padding: .45rem .75rem; cursor: pointer; list-style: none; }
summary::-webkit-details-marker { display: none; }
summary::before { content: ""; flex: none; border: 5px solid transparent; border-left: 7px solid var(--quiet); border-right: 0; }
[open] > summary::before { transform: rotate(90deg); }
summary:hover, [open] > summary { background: var(--panel); }
.number { flex: none; min-width: 1.6em; text-align: right; font-variant-numeric: tabular-nums; }
.gist { flex: 1; min-width: 0; overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
.facts { white-space: nowrap; } .facts .count { display: inline-block; min-width: 4.2em; text-align: right; font-size: .875rem; }
.body, .prompt > p { padding: .6rem 1rem 1rem; scroll-margin-top: 4rem; }
blockquote { padding-left: .7rem; border-left: 2px solid var(--busy); }
.file { margin: .4rem 0; border: 1px solid var(--line); border-radius: 5px; overflow: hidden; }
.file p { padding: .25rem .6rem; background: var(--panel); font-size: inherit; }
.file span { display: block; padding: 0 .6rem; white-space: pre-wrap; tab-size: 4; }
.add { background: var(--add); } .del { background: var(--del); } .hunk { color: var(--busy); }

@media (max-width: 44rem) {
  .outcome { padding: .8rem .9rem; } .outcome h1 { font-size: 1.35rem; }
  .steps, .lives li { grid-template-columns: 1fr; gap: .15rem; } .steps .command { margin-bottom: .45rem; }
  .gist { display: -webkit-box; -webkit-box-orient: vertical; -webkit-line-clamp: 2; white-space: normal; }
  .facts { display: flex; flex-direction: column-reverse; align-items: end; align-self: start; }
  .body { padding-inline: .6rem; }
  thead, td:empty { display: none; }
  tr { display: flex; flex-wrap: wrap; padding: .5rem 0; border-bottom: 1px solid var(--line); }
  th, td { padding: 0 .9rem 0 0; border: 0; } th { flex-basis: 100%; } td { font-size: .875rem; }
  td[data-label]::before { content: attr(data-label) " "; color: var(--quiet); }
}
`;
