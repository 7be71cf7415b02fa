import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { findProgram } from "../../../src/system/programs";
import { projectAt, tempDir, tempHome } from "../../support/project";
import { agentsBinDir, newerPiLauncherDir } from "./locations";

export type Env = Record<string, string>;

const DUMMY_KEY = "dummy-key-for-the-scripted-model";
const USER_CONFIG = ".ralph/config.json";
/** Windows cannot start programs without these. */
const WINDOWS_BASICS = /^(SystemRoot|SystemDrive|ComSpec|PATHEXT|windir)$/i;

export interface EnvOptions {
  model: { url: string };
  /** The HOME of an earlier environment, to go on where it left off. */
  home?: string;
  /** How often an agent tries a failed request again. By default never, so that one scripted error is one failure. */
  retries?: number;
  /** Signs Claude Code in with a dummy subscription, in place of the dummy key. */
  subscription?: boolean;
  /** pi 0.73 in place of 1.10. It takes four times as long to start. */
  olderPi?: boolean;
  /** False turns the review off in the user's config, unless there is one. That spares a second agent at each promise. */
  review?: boolean;
}

/** A whole environment in which `claude`, `pi` and `codex` talk to the scripted model and to nothing else. */
export function agentEnv(options: EnvOptions): Env & { HOME: string } {
  const { model, home = tempHome(), retries = 0, subscription, olderPi, review = true } = options;
  projectAt(home).write({
    ".pi/agent/models.json": JSON.stringify(piModels(model.url)),
    ".pi/agent/settings.json": JSON.stringify(piSettings(retries)),
    ".codex/config.toml": codexConfig(model.url, retries),
    ...(subscription && { ".claude/.credentials.json": JSON.stringify(dummyLogin()) }),
    ...(!review && !existsSync(join(home, USER_CONFIG)) && { [USER_CONFIG]: '{ "review": false }' }),
  });
  const temp = tempDir("tmp");
  return {
    ...inherited(WINDOWS_BASICS),
    PATH: olderPi ? cleanPath() : newerPiLauncherDir() + delimiter + cleanPath(),
    HOME: home,
    USERPROFILE: home,
    TMPDIR: temp,
    TEMP: temp,
    LANG: process.platform === "darwin" ? "en_US.UTF-8" : "C.UTF-8",
    GIT_CONFIG_NOSYSTEM: "1",
    ANTHROPIC_BASE_URL: model.url,
    ...(!subscription && { ANTHROPIC_API_KEY: DUMMY_KEY }),
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    CLAUDE_CODE_MAX_RETRIES: String(retries),
    DISABLE_AUTOUPDATER: "1",
    PI_OFFLINE: "1",
    MOCK_KEY: DUMMY_KEY,
  };
}

/** What npm needs to reach the developer's registry and cache, and no more. Spread it over another environment. */
export function npmEnv(): Env {
  const home = process.env.TEST_REAL_HOME ?? homedir();
  const cacheParent = process.platform === "win32" ? process.env.LOCALAPPDATA : undefined;
  return {
    npm_config_userconfig: join(home, ".npmrc"),
    npm_config_update_notifier: "false",
    npm_config_cache: cacheParent ? join(cacheParent, "npm-cache") : join(home, ".npm"),
    ...inherited(/^npm_config_(userconfig|globalconfig|cache|registry|cafile)$/i),
    ...(process.env.TEST_CA_CERTS && { NODE_EXTRA_CA_CERTS: process.env.TEST_CA_CERTS }),
    ...inherited(/^(NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR)|(HTTPS?|NO)_PROXY)$/i),
  };
}

/** Answers the questions that Claude Code's terminal UI asks on its first start in a folder. */
export function skipClaudeOnboarding(home: string, projectRoot: string) {
  const path = join(home, ".claude.json");
  const earlier = existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : {};
  const config = {
    ...earlier,
    hasCompletedOnboarding: true,
    customApiKeyResponses: { approved: [DUMMY_KEY.slice(-20)], rejected: [] },
    projects: { ...earlier.projects, [projectRoot]: { hasTrustDialogAccepted: true } },
  };
  projectAt(home).write({ ".claude.json": JSON.stringify(config) });
}

function cleanPath(): string {
  const tools = ["git", "npm", "sh"].flatMap((name) => findProgram(name) ?? []);
  const system = process.platform === "win32" ? [join(process.env.SystemRoot ?? "", "System32")] : ["/usr/bin", "/bin"];
  return [...new Set([agentsBinDir(), ...[process.execPath, ...tools].map(dirname), ...system])].join(delimiter);
}

function inherited(names: RegExp): Env {
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => names.test(name))) as Env;
}

function dummyLogin() {
  const tokens = { accessToken: "dummy", refreshToken: "dummy", expiresAt: Date.now() + 86_400_000 };
  return { claudeAiOauth: { ...tokens, scopes: ["user:inference", "user:profile"], subscriptionType: "max" } };
}

function piModels(baseUrl: string) {
  const cost = { input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75 };
  const models = [{ id: "mock-1", cost }, { id: "unpriced" }];
  return { providers: { mock: { baseUrl, api: "anthropic-messages", apiKey: "dummy", models } } };
}

function piSettings(retries: number) {
  const retry = { enabled: retries > 0, maxRetries: retries, baseDelayMs: 100, provider: { maxRetries: 0 } };
  return { defaultProvider: "mock", defaultModel: "mock-1", retry };
}

function codexConfig(url: string, retries: number): string {
  return `model = "mock-1"
model_provider = "mock"
check_for_update_on_startup = false
[analytics]
enabled = false
[features]
plugins = false
[model_providers.mock]
name = "mock"
base_url = "${url}/v1"
wire_api = "responses"
env_key = "MOCK_KEY"
request_max_retries = 0
stream_max_retries = ${retries}
`;
}
