// Real processes and a real Chromium for the tests. Waits end on an event, or fail after a while.
import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as delay } from "node:timers/promises";
import { pathToFileURL } from "node:url";

export const PATIENCE_MS = Number(process.env.PATIENCE_MS ?? 30_000);
const children = new Set();
const scratchFolder = mkdtempSync(join(tmpdir(), "heapcensus-browser-"));
let browser;

process.on("exit", () => {
  for (const child of children) child.kill("SIGKILL");
  rmSync(scratchFolder, { recursive: true, force: true });
});

export const built = (path) => resolve(process.env.HEAPCENSUS_BUILD ?? "build", path);
export const scratch = (name) => join(scratchFolder, name);

export const requireOfPage = createRequire(new URL("../../web/", import.meta.url));
export const PHONE = { viewport: { width: 360, height: 740 }, hasTouch: true, colorScheme: "dark" };

export function onPath(program) {
  const paths = process.env.PATH.split(delimiter).map((folder) => join(folder, program));
  return paths.find(existsSync);
}

/** Starts a program. `next(pattern)` waits for the next line of its output that matches. */
export function start(program, words, environment = {}) {
  const env = { ...process.env, XDG_CACHE_HOME: scratch("cache"), ...environment };
  const child = spawn(program, words, { env });
  const ended = once(child, "close").then(([status]) => (children.delete(child), status));
  children.add(child);
  const lines = [];
  for (const input of [child.stdout, child.stderr]) {
    createInterface({ input }).on("line", (line) => lines.push(line));
  }
  const next = (pattern) =>
    eventually(() => {
      const index = lines.findIndex((line) => pattern.test(line));
      assert.notEqual(index, -1, `no ${pattern} from ${program} in:\n${lines.join("\n")}`);
      return lines.splice(index, 1)[0].match(pattern);
    });
  return { child, ended, next };
}

/** Starts a heapcensus command that serves, and adds the page's `url`. */
export async function serve(words, environment) {
  const server = start(built("heapcensus"), words, environment);
  const [url] = await server.next(/http:\/\/\S+/);
  const at = (path) => new URL(`${path}${path.includes("?") ? "&" : "?"}${url.split("?")[1]}`, url);
  const get = async (path) => (await fetch(at(path))).json();
  const stop = () => (server.child.kill("SIGTERM"), server.ended);
  return { ...server, url, at, get, stop };
}

/** Runs a program to its end, which must be a good one, and returns its output. */
export function output(program, words, input) {
  const result = spawnSync(program, words, {
    input,
    encoding: "utf8",
    maxBuffer: 1 << 28,
    timeout: 4 * PATIENCE_MS,
  });
  assert.equal(result.status, 0, `${program} ${words.join(" ")}: ${result.error ?? result.stderr}`);
  return result.stdout;
}

/** Writes a folder's index.html, and returns its address. */
export function pageOf(folder) {
  const file = join(folder, "index.html");
  output(built("heapcensus"), ["export", folder, "--format", "html", "-o", file]);
  return pathToFileURL(file).href;
}

/** Tries a check until it passes. */
export async function eventually(check) {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await delay(10);
    }
  }
}

export async function launch() {
  const { chromium } = requireOfPage("playwright-core");
  const args = ["--disable-gpu", "--disable-quic"];
  browser ??= await chromium.launch({ executablePath: onPath("chromium"), args });
  return browser;
}

export async function finish() {
  for (const child of children) child.kill("SIGKILL");
  await browser?.close();
}

/**
 * Opens the page. `page.faults` gathers console errors, exceptions, dialogs and requests to any
 * other host, and `page.done()` fails if there were any but the `expected`. Chromium itself
 * reports each failed connection, as to a server that has gone.
 */
export async function open(url, options = {}) {
  const viewport = { width: 1400, height: 1300 };
  const page = await (await launch()).newPage({ viewport, ...options });
  const faults = (page.faults = []);
  page.setDefaultTimeout(PATIENCE_MS);
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("dialog", (dialog) => (faults.push(dialog.message()), dialog.dismiss()));
  page.on("request", (request) => {
    const { protocol, host } = new URL(request.url());
    if (protocol !== "blob:" && host !== new URL(url).host) faults.push(request.url());
  });
  page.done = async (expected) => {
    await page.context().close();
    const isExpected = (fault) => fault.includes("net::ERR_") || expected?.test(fault);
    assert.deepEqual(
      faults.filter((fault) => !isExpected(fault)),
      [],
    );
  };
  await page.goto(url);
  await page.waitForSelector("body[data-sample]");
  return page;
}
