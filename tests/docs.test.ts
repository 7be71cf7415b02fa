import { existsSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { OPTIONS } from "../src/options/table";
import { checkout, projectAt } from "./support/project";

const { read, path } = projectAt(checkout);
const pages = readdirSync(path("docs")).flatMap((name) => (name.endsWith(".md") ? [`docs/${name}`] : []));

function anchorsOf(page: string) {
  const headings = [...read(page).matchAll(/^#+ (.*)/gm)];
  return headings.map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
}

test("every link in the manual leads somewhere", () => {
  const broken = ["README.md", ...pages].flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].flatMap(([link, file, anchor]) => {
      const target = file === "" ? page : join(dirname(page), file);
      return existsSync(path(target)) && (!anchor || anchorsOf(target).includes(anchor)) ? [] : [`${page}: ${link}`];
    }),
  );
  expect(broken).toEqual([]);
});

test("the README lists every page", () => {
  expect(pages.filter((page) => !read("README.md").includes(`(${page})`))).toEqual([]);
});

test("the options page has every option, in the words of --help", () => {
  const rows = read("docs/options.md").split("\n");
  const isListed = ({ flag, key, help }) =>
    rows.some((row) => [flag, key ?? "", help].every((part) => row.includes(part)));
  expect(OPTIONS.filter((option) => !isListed(option))).toEqual([]);
});

test("every source file that the architecture page names exists", () => {
  const named = [...read("docs/architecture.md").matchAll(/`((?:src|hooks|tests)\/[^`]*)`/g)].map(([, file]) => file);
  expect(named).toContain("src/plugin/stop.ts");
  expect(named.filter((file) => !existsSync(path(file)))).toEqual([]);
});
