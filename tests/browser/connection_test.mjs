#!/usr/bin/env -S node --test-reporter=tap
// The live page on a slow link, in many tabs, and when its server stops or is replaced.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { watchDepot } from "./depot.mjs";
import { Folder } from "./folder.mjs";
import { slowLink } from "./proxy.mjs";
import { address, becomes, point, press, rowsOf, shows, table, texts } from "./reading.mjs";
import { finish, launch, open, serve } from "./support.mjs";

after(finish);

const TOKEN = { HEAPCENSUS_TOKEN: "fixed" };
const portOf = ({ url }) => new URL(url).port;
const manyKeys = (scale) => Array.from({ length: 400 }, (_, i) => [`k${i}.`, scale * (400 - i), 1]);

test("another daemon on the same port and token starts the page afresh", async () => {
  const first = await watchDepot("first", ["--http", "0"], TOKEN);
  for (const number of [2, 3]) await first.tell("deliver").then(() => first.sample(number));
  const page = await open(`${first.daemon.url}#at=2`);
  first.daemon.child.kill("SIGKILL");
  await first.daemon.ended;
  const second = await watchDepot("second", ["--http", portOf(first.daemon)], TOKEN);
  for (const number of [2, 3, 4]) await second.sample(number);
  await shows(page, ".moments", /^Sample 4 of 4/);
  await shows(page, ".about", new RegExp(`^pid ${second.target.child.pid} `));
  assert.deepEqual(await address(page), {});
  const recorded = rowsOf(second.folder, "census.csv").map(({ key, total }) => [key, +total, 0]);
  const shown = [...(await table(page))].map(([key, { total, change }]) => [key, total, change]);
  assert.deepEqual(shown, recorded);

  // It is stopped, goes on, and is then replaced by one with another token.
  second.daemon.child.kill("SIGSTOP");
  await shows(page, ".status", /^The server does not answer$/);
  second.daemon.child.kill("SIGCONT");
  await shows(page, ".status", /^Live$/);
  await second.daemon.stop();
  await serve(["view", second.folder, "--http", portOf(first.daemon)]);
  await shows(page, ".status", /refuses this page's token/);
  await shows(page, ".notice", /open the address that it printed/);
  await page.done(/status of 401/);
});

test("on a slow link a small key is always found, and the last sample and the end arrive", async () => {
  const { target, daemon, folder, tell, sample } = await watchDepot("killed", [
    "--http=0",
    "--top=1",
  ]);
  await tell("deliver");
  await sample(2);
  const page = await open(`${await slowLink(daemon.url, 1000)}#search=crate`);
  await page.evaluate(() => {
    const note = () => (window.missed ||= !document.querySelector(".rows .row"));
    new MutationObserver(note).observe(document.body, { attributeFilter: ["data-sample"] });
  });
  for (let number = 3; number <= 8; number++) await tell("deliver").then(() => sample(number));
  target.child.kill("SIGKILL");
  await shows(page, ".status", /^Ended: the target/);
  assert.equal(await daemon.ended, 0);
  assert.equal(rowsOf(folder, "samples.csv").filter(({ status }) => status === "ok").length, 8);
  await shows(page, ".moments", /^Sample 8 of /);
  assert.equal((await table(page)).get("crate").total, 400_000);
  assert.equal(await page.evaluate(() => window.missed), false);
  await page.done();
});

test("eight tabs all follow the run", async () => {
  const { daemon, sample } = await watchDepot("tabs");
  const context = await (await launch()).newContext({ viewport: { width: 500, height: 300 } });
  const tabs = [];
  while (tabs.length < 8) {
    tabs.push(await context.newPage());
    await tabs.at(-1).goto(daemon.url);
  }
  await sample(2);
  await press(tabs[7], "Census now");
  for (const tab of tabs) await shows(tab, ".moments", /^Sample 3 of 3/);
  await context.close();
});

test("clicks need no redraw between them, and changes outlive the server", async () => {
  const folder = new Folder("outlived");
  for (const scale of [1, 2, 3, 4, 5]) folder.add({ rows: manyKeys(scale) });
  const server = await serve(["view", folder.finish(null)]);
  const page = await open(`${await slowLink(server.url, 250)}#search=k399.`);
  await page.getByRole("searchbox").fill("");
  const [x, y] = await point(page, 0.25, 0.99);
  await page.evaluate(
    ([clientY, ...places]) => {
      for (const [index, clientX] of places.entries()) {
        const click = new MouseEvent("click", {
          clientX,
          clientY,
          shiftKey: index,
          detail: index + 1,
        });
        document.querySelector(".stage .timeline").dispatchEvent(click);
      }
    },
    [y, x, (await point(page, 0.75, 0.99))[0]],
  );
  await becomes(() => address(page), { at: "4", since: "2" });

  await server.stop();
  await shows(page, ".status", /^The server has stopped/);
  assert.ok((await texts(page, ".notice")).join().includes(`${folder.path}/index.html`));
  await press(page, "Stop comparing");
  await press(page, "Latest");
  await page.getByRole("searchbox").fill("k399.");
  await becomes(async () => (await table(page)).get("k399.")?.change, 4);
  await page.done();
});

test("a damaged holders.json costs only the holders", async () => {
  const folder = new Folder("damaged");
  folder.add({ rows: [["node", 5000, 1]] });
  folder.write("holders.json", '{"sample": 1, "keys": [');
  const page = await open((await serve(["view", folder.finish()])).url);
  await shows(page, ".notice.bad", /holders\.json is damaged/);
  await shows(page, ".about", /1 sample$/);
  assert.equal((await table(page)).get("node").total, 5000);
  await page.done();
});

test("selected text stays selected when a sample comes, and a path can be copied", async () => {
  const { daemon, tell, sample } = await watchDepot("selecting");
  const permissions = ["clipboard-read", "clipboard-write"];
  const page = await open(`${daemon.url}#key=crate`, { permissions });
  await page.locator(".details .path ol").first().selectText();
  const selected = () => page.evaluate(() => getSelection().toString());
  const before = await selected();
  assert.match(before, /crate/);
  await tell("deliver");
  await sample(2);
  await shows(page, ".moments", /^Sample 2 of 2/);
  assert.equal(await selected(), before);
  await press(page, "Copy the path");
  const { keys } = await daemon.get("api/holders");
  const [{ text }] = keys.find(({ key }) => key === "crate").paths;
  await becomes(() => page.evaluate(() => navigator.clipboard.readText()), text);
  await page.done();
});
