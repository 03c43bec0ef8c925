// `node firefox.mjs`: the offline page in Firefox, driven over its own WebDriver BiDi port.
import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { rowsOf } from "./reading.mjs";
import { built, eventually, finish, output, requireOfPage, scratch, start } from "./support.mjs";

const { ws: Socket } = requireOfPage("playwright-core/lib/utilsBundle");

const folder = scratch("run");
const program = [built("tests/targets/leaks"), "cache", "12"];
output(
  built("heapcensus"),
  ["run", "--max-pause=1m", "-i", "off", "-o", folder, "--", ...program],
  "",
);

const profile = scratch("profile");
mkdirSync(profile);
const words = ["--headless", "--offline", "--profile", profile, "--remote-debugging-port=0"];
const firefox = start("firefox-esr", words, { HOME: profile });
const [url] = await firefox.next(/ws:\/\/\S+/);
const socket = new Socket(`${url}/session`);
await once(socket, "open");

const errors = [];
const awaited = [];
socket.on("message", (bytes) => {
  const message = JSON.parse(bytes);
  if (message.type !== "event") awaited[message.id](message);
  else if (message.params.level === "error") errors.push(message.params.text);
});

async function send(method, params = {}) {
  const answer = await new Promise((resolve) => {
    socket.send(JSON.stringify({ id: awaited.push(resolve) - 1, method, params }));
  });
  assert.equal(answer.type, "success", answer.message);
  return answer.result;
}

await send("session.new", { capabilities: {} });
await send("session.subscribe", { events: ["log.entryAdded"] });
const { context } = await send("browsingContext.create", { type: "tab" });
await send("browsingContext.setViewport", { context, viewport: { width: 1400, height: 1300 } });
const page = pathToFileURL(`${folder}/index.html`).href;
await send("browsingContext.navigate", { context, url: page, wait: "complete" });

async function evaluate(work, ...values) {
  const expression = `JSON.stringify((${work})(...${JSON.stringify(values)}))`;
  const answer = await send("script.evaluate", {
    expression,
    target: { context },
    awaitPromise: false,
  });
  assert.equal(answer.type, "success", answer.exceptionDetails?.text);
  return JSON.parse(answer.result.value);
}

function shows(selector, pattern) {
  const read = (selector) => document.querySelector(selector).innerText;
  return eventually(async () => assert.match(await evaluate(read, selector), pattern));
}

async function click(selector) {
  const { x, y, width, height } = await evaluate(
    (s) => document.querySelector(s).getBoundingClientRect(),
    selector,
  );
  const actions = [
    { type: "pointerMove", x: Math.round(x + width / 2), y: Math.round(y + height / 2) },
    { type: "pointerDown", button: 0 },
    { type: "pointerUp", button: 0 },
  ];
  await send("input.performActions", {
    context,
    actions: [{ type: "pointer", id: "mouse", actions }],
  });
}

function paintedShare() {
  const canvas = document.querySelector(".stage canvas");
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  return new Uint32Array(data.buffer).filter(Boolean).length / (data.length / 4);
}

await shows(".verdict", /Suspect: session.*server\.sessions/s);
const total = await evaluate(() => document.querySelector(".rows .column-total").title);
assert.equal(total.replaceAll(",", ""), rowsOf(folder, "census.csv")[0].total);
assert.ok((await evaluate(paintedShare)) > 0.1);
await click(".finding");
await shows(".details.chosen .sections", /server\.sessions/);
await click(".stage .timeline");
await shows(".moments", /Latest/);
for (const [tab, pattern] of [
  [2, /objects: glibc/],
  [3, /All roots/],
  [4, /Phases/],
]) {
  await click(`.tabs :nth-child(${tab})`);
  await shows(".stage .body", pattern);
}
assert.deepEqual(errors, []);
await send("browser.close");
await firefox.ended;
await finish();
console.log("the page works in Firefox");
