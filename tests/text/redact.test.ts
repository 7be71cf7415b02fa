import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { redactSecrets } from "../../src/text/redact";
import { truncate } from "../../src/text/text";

// Put together here, so that secret scanners do not take this file for a leak.
const filler = "a1b2c3d4e5f6g7h8i9j0k1l2m3n4o5p6q7r8";
const TOKENS = [
  ...[
    "sk-ant-api03-",
    "sk-proj-",
    "sk_live_",
    "ghp_",
    "github_pat_",
    "glpat-",
    "xoxb-",
    "AIza",
    "ya29.",
    "npm_",
    "hf_",
  ].map((prefix) => prefix + filler),
  `AKIA${"EXAMPLE0".repeat(2)}`,
  `eyJ${filler}.eyJ${filler}.${filler}`,
  "q7Zr2LxP9vKd4Tn8/Wb3Hs6Ym1Fc5Gj0Ae+Uo7Ri",
];
const pem = (edge: string) => `-----${edge} RSA PRIVATE KEY-----`;

describe("removes", () => {
  test.each(TOKENS.slice(0, -1))("the start of %s, in a text that was cut", (token) => {
    expect(redactSecrets(truncate(`401 for ${token}`, 24))).toBe("401 for [redacted]…");
  });

  test("the start of a password in a URL that was cut, and not a port", () => {
    expect(redactSecrets("postgres://app:hunter… http://localhost:80…")).toBe(
      "postgres://[redacted]… http://localhost:80…",
    );
  });

  test.each(TOKENS)("the token %s", (token) => {
    expect(redactSecrets(`401 for ${token} at line 3`)).toBe("401 for [redacted] at line 3");
  });

  test.each([
    ["DB_PASSWORD=hunter2 npm test", "DB_PASSWORD=[redacted] npm test"],
    ["password: swordfish", "password: [redacted]"],
    ["password=p(a;s&s!", "password=[redacted]"],
    ['{"apiKey": "open sesame", "n": 1}', '{"apiKey": "[redacted]", "n": 1}'],
    ['{\\"password\\":\\"two words\\"}', '{\\"password\\":\\"[redacted]\\"}'],
    ["'client_secret' => 'abcdefgh',", "'client_secret' => '[redacted]',"],
    ['password = "cut off', 'password = "[redacted] off'],
    ["Invalid token: 9f8e7d6c", "Invalid token: [redacted]"],
    ["X-Api-Key: 0123456789abcdef", "X-Api-Key: [redacted]"],
    ["//registry.example.invalid/:_authToken=abcdef-123", "//registry.example.invalid/:_authToken=[redacted]"],
    ["Server=db;Pwd=abc;Database=shop", "Server=db;Pwd=[redacted];Database=shop"],
    ["Authorization: Basic dXNlcjpwYXNz", "Authorization: Basic [redacted]"],
    ['"authorization": "Bearer abc"', '"authorization": "Bearer [redacted]"'],
    ["sent Bearer abc123def456 twice", "sent Bearer [redacted] twice"],
    ["Cookie: SID=abc; HSID=def\nnext", "Cookie: [redacted]\nnext"],
    ["postgres://app:p@ss@db:5432/shop", "postgres://[redacted]@db:5432/shop"],
    ["postgres://app:pa/s#s@db/shop", "postgres://[redacted]@db/shop"],
    ["redis://:secret@cache", "redis://[redacted]@cache"],
    ["https://abcdef@example.invalid/r.git", "https://[redacted]@example.invalid/r.git"],
    ["GET /v1?access_token=abcdefg&page=2&sig=xyz", "GET /v1?access_token=[redacted]&page=2&sig=[redacted]"],
    ["deploy --password 'two words' --force", "deploy --password [redacted] --force"],
    ["curl -s -u admin:letmein localhost", "curl -s -u [redacted] localhost"],
    ["mysql -u root -pletmein shop", "mysql -u root -p[redacted] shop"],
    [`"one\\nghp_${filler}"`, '"one\\n[redacted]"'],
    [`key ${pem("BEGIN")}\n${filler}\nab==\n${pem("END")} is bad`, "key [redacted] is bad"],
    [`${pem("BEGIN")}\n${filler}\nThen it failed.`, `${pem("BEGIN")}\n[redacted]\nThen it failed.`],
  ])("the secret in %j", (text, expected) => {
    expect(redactSecrets(text)).toBe(expected);
    expect(redactSecrets(expected)).toBe(expected);
  });

  test("a token wherever it stands", () => {
    const noise = fc.string({ unit: "binary" });
    fc.assert(
      fc.property(noise, fc.constantFrom(...TOKENS), noise, (before, token, after) => {
        expect(redactSecrets(`${before} ${token} ${after}`)).not.toContain(token.slice(-12));
      }),
    );
  });
});

test.each([
  "SyntaxError: Unexpected token '<' at src/token.ts:12:5",
  "Unexpected token: identifier",
  'Unexpected token: "}"',
  "interface Login { password: string; token: Token | null }",
  "const token = await getToken(user);",
  "const password = req.body.password;",
  "if (password === confirm) secret = load();",
  "max_tokens: 4096, inputTokens=120000",
  "Token::Ident(name) => parse(token)",
  "API_KEY=$API_KEY PWD=/srv/app apiKey: undefined",
  "Authorization: required. Send a Bearer token.",
  "ssh://git@example.invalid/r.git and http://localhost:5173/@vite/client",
  "file:///srv/node_modules/@scope/pkg/index.js",
  "commit 3f786850e387550fdab836ed7e6dc881de23001b, id 0a1b2c3d-1111-4222-8333-444455556666",
  "src/components/UserProfile2/AccountSettingsPanel/index.tsx",
  "testConvertsUtf8ToBase64WhenTheInputIsVeryLong failed in task-runner-with-a-long-name",
  "docker run -u 1000:1000 app; mkdir -p out",
  "# pass: 12\n--- PASS: TestLogin (0.00s)",
  `expected a ${pem("BEGIN")} header, found none`,
])("leaves %j readable", (text) => {
  expect(redactSecrets(text)).toBe(text);
});

test.each([
  ["/home/al", "/home/al/app/a.ts, -I/home/al/inc and /home/al.", "~/app/a.ts, -I~/inc and ~."],
  ["/home/al/", "/home/alice /home/al.bak", "/home/alice /home/al.bak"],
  ["/Users/A B (x)", "file:///Users/A%20B%20(x)/a.js", "file://~/a.js"],
  ["/root", "/root/a /srv/root/b /rootfs", "~/a /srv/root/b /rootfs"],
  ["C:\\Users\\Al", 'c:\\users\\al\\a C:/Users/Al/b "C:\\\\Users\\\\Al"', '~\\a ~/b "~"'],
  ["/", "/a/b", "/a/b"],
])("writes the home %j as ~", (home, text, expected) => {
  expect(redactSecrets(text, { home })).toBe(expected);
});

test("gets through a megabyte of near misses", () => {
  const pieces = [
    pem("BEGIN"),
    "token:",
    "token:(",
    'password="',
    "://",
    "://a:",
    "eyJ",
    "-eyJaaaaaaaaa",
    "sk-",
    "curl ",
  ];
  for (const piece of [
    ...pieces,
    "authorization:",
    "authorization=",
    "cookie:a",
    ' --token "',
    "a",
    " ",
    "\\",
    "bearer ",
  ]) {
    const text = `${piece.repeat(1_000_000 / piece.length)}(\nthe end`;
    expect(redactSecrets(text, { home: "/home/al" }).endsWith("the end")).toBe(true);
  }
});

test("gets through a word of eight megabytes", () => {
  expect(redactSecrets(`ghp_${"a".repeat(8_000_000)} the end`).endsWith("the end")).toBe(true);
});
