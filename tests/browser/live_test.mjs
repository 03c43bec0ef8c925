#!/usr/bin/env -S node --test-reporter=tap
// The page of a real daemon on a real target: live, and then from the file that it left.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { pathToFileURL } from "node:url";
import { watchDepot } from "./depot.mjs";
import { INTERACTIONS, SAMPLES } from "./interactions.mjs";
import {
  address,
  becomes,
  clickOn,
  drag,
  pointOn,
  press,
  shows,
  table,
  texts,
} from "./reading.mjs";
import { eventually, finish, open, PHONE } from "./support.mjs";

after(finish);

let story, samples;

before(async () => {
  story = await watchDepot("story", ["--http", "0", "--by", "type,evidence"]);
  const { daemon, tell, counted } = story;
  for (let number = 2; number <= SAMPLES; number++) {
    await tell("deliver");
    if (number === 6) await tell("mark rush hour");
    if (number >= 3 && number <= 5) await tell("lose");
    // Asking for the paths, the last time, makes them of the same moment as the table.
    const route = number < SAMPLES ? "api/census" : "api/holders";
    await fetch(daemon.at(route), { method: "POST", body: "parcel" });
    await counted(number);
  }
  ({ samples } = await daemon.get("api/samples"));
});

async function tryEverything(context, url) {
  const page = await open(url);
  for (const [name, interact] of Object.entries(INTERACTIONS)) {
    await context.test(name, async () => {
      await page.mouse.move(0, 0);
      await page.evaluate(async () => {
        const changed = new Promise((resolve) => addEventListener("hashchange", resolve));
        location.hash = "afresh";
        await changed;
      });
      await shows(page, ".moments", /^Sample 12 of 12 at [^L]*Compare from hereDrag/);
      await interact(page, samples);
      assert.deepEqual(page.faults, []);
    });
  }
  await page.done();
}

test("live", (context) => tryEverything(context, story.daemon.url));

test("from the file", async (context) => {
  assert.equal(await story.daemon.stop(), 0);
  await tryEverything(context, pathToFileURL(`${story.folder}/index.html`).href);
});

test("on a phone nothing overflows, and a tap opens a key", async () => {
  const page = await open(pathToFileURL(`${story.folder}/index.html`).href, PHONE);
  const overflow = () => page.evaluate(() => document.documentElement.scrollWidth - innerWidth);
  assert.equal(await page.locator("html").getAttribute("data-theme"), "dark");
  assert.equal(await page.locator(".details").isVisible(), false);
  await page.locator(".stage .chart").scrollIntoViewIfNeeded();
  await page.touchscreen.tap(...(await pointOn(page, "parcel", 0.9)));
  await page.locator(".details").waitFor();
  for (const tab of ["RSS", "Retained", "Cost", "Heap"]) {
    await press(page, tab);
    assert.ok((await overflow()) <= 0, tab);
  }
  await page.done();
});

test("new samples leave the view alone, and the target's end is stated", async () => {
  const { target, daemon, tell } = await watchDepot("ending");
  const page = await open(daemon.url);
  await shows(page, ".status", /^Live$/);
  await shows(page, ".moments", /The first sample/);
  const count = async (number) => {
    await tell("deliver");
    await press(page, "Census now");
    await shows(page, ".moments", new RegExp(` of ${number} `));
  };
  await count(2);
  await becomes(async () => (await table(page)).get("parcel").count, 4000);
  await count(3);
  await press(page, "Previous sample");
  await drag(page, 0.1, 0.9);
  await clickOn(page, page.locator(".legend").getByText("crate"));
  const view = () => Promise.all([address(page), texts(page, ".rows, .details .facts")]);
  await shows(page, ".details h2", /crate/);
  const chosen = await view();
  await count(4);
  assert.deepEqual(await view(), chosen);

  await press(page, "Refresh");
  await eventually(async () => assert.equal((await daemon.get("api/holders")).sample, 5));
  await shows(page, ".details", /Refresh/);

  target.child.stdin.write("exit 7\n");
  await shows(page, ".status", /^Ended: the target/);
  assert.equal(await daemon.ended, 0);
  assert.equal(await page.getByRole("button", { name: "Census now" }).count(), 0);
  await press(page, "2-level type");
  await shows(page, ".rows", /parcel\[parcel,address\]/);
  await page.done();
});
