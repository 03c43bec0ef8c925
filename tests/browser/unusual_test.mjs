#!/usr/bin/env -S node --test-reporter=tap
// The page of runs that are hostile, huge, empty, troubled or cut short.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { Folder, HOSTILE_KEYS, hostileRun } from "./folder.mjs";
import {
  becomes,
  clickOn,
  colourOf,
  download,
  near,
  painted,
  point,
  pointOn,
  press,
  shows,
  table,
  tableKeys,
  texts,
} from "./reading.mjs";
import { eventually, finish, open, pageOf, serve } from "./support.mjs";

after(finish);

test("whatever the target says stays text", async () => {
  const folder = hostileRun("hostile");
  const server = await serve(["view", folder]);
  for (const url of [pageOf(folder), server.url]) {
    const page = await open(url);
    const keys = await tableKeys(page);
    assert.deepEqual(keys.slice(0, 2), HOSTILE_KEYS.slice(0, 2));
    assert.equal(keys[2], 'a "quoted", key\\nof two lines\\');
    assert.equal(keys[3], "\\x1b[2J\\x1b]0;title\\x07");
    assert.equal(keys[9], "名前\\u202egnp.exe");
    assert.match(keys[11], /^std::tuple<int, .* … .*two>$/);
    await page.mouse.move(...(await pointOn(page, HOSTILE_KEYS[1], 0.5)));
    await shows(page, ".stage .tip .name", /^<img src=x/);
    await shows(page, ".details .path", /<img src=x.*repeated<\/script>/);
    await clickOn(page, page.locator(".rows .row").last());
    await becomes(() => texts(page, ".details h2"), [HOSTILE_KEYS[11]]);
    const saved = (await download(page)).map(({ key }) => key);
    assert.deepEqual(
      saved,
      HOSTILE_KEYS.map((key) => key.replace(/^=/, "'=")),
    );
    await press(page, "Retained");
    await shows(page, ".icicle", /<img src=x/);
    assert.equal(await page.locator("img, script:not([data-route])").count(), 1);
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
    await page.done();
  }
  await server.stop();
});

test("of 100,000 keys only those in sight are drawn, and all can be found", async () => {
  const folder = new Folder("wide");
  const rows = (scale) =>
    Array.from({ length: 100_000 }, (_, i) => [`k${i}`, scale * (1e5 - i), 1]);
  for (const scale of [8, 16, 24]) folder.add({ rows: rows(scale) });
  const page = await open(pageOf(folder.finish()));
  await shows(page, ".table .caption", /^100,000 keys$/);
  assert.ok((await tableKeys(page)).length < 50);
  await page.focus(".grid");
  await page.keyboard.press("End");
  await eventually(async () => assert.equal((await tableKeys(page)).at(-1), "k99999"));
  // The file has too little of the first sample to know this key's change, and says so.
  assert.equal((await table(page)).get("k99999").change, null);
  await page.getByRole("searchbox").fill("k5000");
  await shows(page, ".table .caption", /^11 of 100,000 keys/);
  assert.equal((await table(page)).get("k5000").change, 16 * 95_000);
  await page.getByRole("searchbox").fill("");
  await press(page, "Previous sample");
  await shows(page, ".table .caption", /^The largest 250 keys$/);
  await page.done();
});

test("a long run is thinned, says so, and keeps its peak", async () => {
  const folder = new Folder("long");
  for (let i = 1; i <= 3000; i++) folder.add({ rows: [["buffer", i === 1501 ? 9e6 : 1e6 + i, 1]] });
  const page = await open(`${pageOf(folder.finish())}#at=1501`);
  await shows(page, ".moments", /^Sample 1,501 of 3,000 at 4h 10m.*Thinned/);
  assert.equal((await table(page)).get("buffer").total, 9e6);
  await page.done();
});

test("time is in real seconds, with skipped and partial samples shown", async () => {
  const folder = new Folder("troubled");
  folder.add({ rows: [["node", 100_000, 1]], seconds: 0 });
  folder.add({ rows: [["node", 400_000, 4]], seconds: 10 });
  folder.add({ skipped: "the target is stopped", seconds: 50 });
  folder.add({ rows: [["node", 400_000, 4]], seconds: 100, partial: "a chunk is damaged" });
  const page = await open(pageOf(folder.finish()));
  const colour = await colourOf(page, "node");
  const [early, late] = [await painted(page, colour, 0.11), await painted(page, colour, 0.9)];
  near(early.share, late.share, 0.02);
  const [x, y] = await point(page, 0.5, 0.5);
  near((await page.locator(".stage .rule.skipped").boundingBox()).x, x, 1);
  await page.mouse.move(x, y);
  await shows(page, ".stage .tip", /^50 s.*Skipped: the target is stopped/);
  await shows(page, ".notice", /partial: a chunk is damaged/);
  await page.done();
});

test("a history that a spreadsheet cut off is not taken for a smaller heap", async () => {
  const folder = new Folder("cut");
  folder.add({ rows: [["node", 5000, 1]] });
  folder.write("history2.csv", "sample,seconds,key,total,count\n");
  const server = await serve(["view", folder.finish()]);
  await server.next(/does not add up/);
  const page = await open(server.url);
  await shows(page, ".notice", /lost rows/);
  await page.done();
});

test("a run whose heap was torn down at exit opens at its peak", async () => {
  const folder = new Folder("tidy");
  for (const total of [5000, 9000, 8000]) folder.add({ rows: [["node", total, 1]] });
  folder.add({ rows: [["node", 100, 1]], label: "exit" });
  const page = await open(pageOf(folder.finish()));
  await shows(page, ".moments", /^Sample 2 of 4/);
  await press(page, "Latest");
  await shows(page, ".moments", /^Sample 4 of 4/);
  await press(page, "Peak");
  await becomes(async () => (await table(page)).get("node").total, 9000);
  await page.done();
});

test("no sample, an empty heap and a first sample each look intended", async () => {
  const folder = new Folder("young");
  const server = await serve(["view", folder.path]);
  const page = await open(server.url);
  await shows(page, ".stage .empty", /^Waiting for the first sample/);
  folder.add({ rows: [] });
  await shows(page, ".stage .empty", /^The heap is empty/);
  await shows(page, ".nothing", /no objects/);
  for (const tab of ["RSS", "Retained", "Cost"]) await press(page, tab);
  assert.doesNotMatch((await texts(page, "main, .masthead")).join(), /NaN|undefined|Infinity/);
  await server.stop();
  await shows(page, ".status", /^The server has stopped/);
  await page.done();

  const single = new Folder("single");
  single.add({ rows: [["node", 100_000, 1]] });
  const first = await open(pageOf(single.finish()));
  assert.ok((await painted(first, await colourOf(first, "node"), 0.5)).share > 0.8);
  await first.done();
});

test("a lost connection is stated, and found again", async () => {
  const folder = new Folder("lost");
  folder.add({ rows: [["node", 1000, 1]] });
  const token = { HEAPCENSUS_TOKEN: "fixed" };
  const server = await serve(["view", folder.path], token);
  const page = await open(server.url);
  await shows(page, ".status", /cut short/);
  server.child.kill("SIGKILL");
  await shows(page, ".status", /^Connection lost/);
  await press(page, "2-level type");
  await shows(page, ".rows", /node/);
  folder.add({ rows: [["node", 2000, 2]] });
  const again = await serve(["view", folder.path, "--http", new URL(server.url).port], token);
  await shows(page, ".moments", /^Sample 2 of 2/);
  await page.done();
  await again.stop();
});

// Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
const VISIONS = {
  normal: [1, 0, 0, 0, 1, 0, 0, 0, 1],
  protanopia: [0.152, 1.053, -0.205, 0.115, 0.786, 0.099, -0.004, -0.048, 1.052],
  deuteranopia: [0.367, 0.861, -0.228, 0.28, 0.673, 0.047, -0.012, 0.043, 0.969],
  tritanopia: [1.256, -0.077, -0.179, -0.078, 0.931, 0.148, 0.005, 0.691, 0.304],
};
const TO_XYZ = [0.434, 0.376, 0.19, 0.213, 0.715, 0.072, 0.018, 0.109, 0.873];

function toLab(colour, vision) {
  const apply = (m, [a, b, c]) => [0, 3, 6].map((i) => m[i] * a + m[i + 1] * b + m[i + 2] * c);
  const linear = colour.match(/\d+/g).map((value) => ((value / 255 + 0.055) / 1.055) ** 2.4);
  const seen = apply(vision, linear).map((value) => Math.min(Math.max(value, 0.001), 1));
  const [x, y, z] = apply(TO_XYZ, seen).map(Math.cbrt);
  return [116 * y - 16, 500 * (x - y), 200 * (y - z)];
}

test("the bands' colours are far apart for every kind of colour vision", async () => {
  const folder = new Folder("colours");
  folder.add({ rows: Array.from({ length: 12 }, (_, i) => [`k${i}`, 1000 - i, 1]) });
  const page = await open(pageOf(folder.finish()));
  for (const colorScheme of ["light", "dark"]) {
    await page.emulateMedia({ colorScheme });
    await page.waitForSelector(`html[data-theme=${colorScheme}]`);
    const colours = await page.$$eval(".entry:not(.rss) .swatch", (all) =>
      all.map((e) => e.style.color),
    );
    assert.equal(colours.length, 11);
    for (const [name, vision] of Object.entries(VISIONS)) {
      const labs = colours.map((colour) => toLab(colour, vision));
      for (const [i, a] of labs.entries()) {
        for (const [j, b] of labs.slice(0, i).entries()) {
          const distance = Math.hypot(...a.map((value, axis) => value - b[axis]));
          assert.ok(distance >= 14, `${name}: ${colours[i]} and ${colours[j]}, ${distance}`);
        }
      }
    }
  }
  await page.done();
});
