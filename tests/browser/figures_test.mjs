#!/usr/bin/env -S node --test-reporter=tap
// Where the page could mislead: each figure is that of the run's files, or is said to be unknown.
import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { after, test } from "node:test";
import { Folder } from "./folder.mjs";
import {
  becomes,
  clickOn,
  download,
  point,
  press,
  rowsOf,
  shows,
  size,
  table,
  tableKeys,
  texts,
} from "./reading.mjs";
import { built, finish, open, output, pageOf, PHONE, scratch, serve } from "./support.mjs";

after(finish);

test("keys that vanished and appeared lead a comparison, which runs forwards", async () => {
  const folder = new Folder("swap");
  const small = (extra) => Array.from({ length: 400 }, (_, i) => [`k${i}`, 1000 - i + extra, 1]);
  for (const [extra, key] of ["old", "old", "new", "new"].entries()) {
    folder.add({ rows: [[key, key === "old" ? 9e6 : 8e6, 10], ...small(extra)] });
  }
  const page = await open(`${pageOf(folder.finish())}#at=3`);
  await press(page, "Compare from here");
  for (const number of [3, 2]) {
    await press(page, "Previous sample");
    await shows(page, ".moments", new RegExp(`^Sample ${number} of`));
  }
  await shows(page, ".table .caption", /^From 10 s to 20 s: −/);
  assert.deepEqual((await tableKeys(page)).slice(0, 3), ["old", "new", "k0"]);
  assert.deepEqual((await texts(page, ".rows .column-change")).slice(0, 3), [
    "≤−8.58 MiB",
    "≥+7.63 MiB",
    "+1 B",
  ]);
  assert.equal((await table(page)).get("old").total, null);
  const [gone, come] = await download(page);
  assert.deepEqual([gone.total, gone.total_change, come.total_change], ["", "", ""]);
  assert.ok(come.least_change <= 8e6 && come.least_change > 8e6 - 1000);
  await page.done();
});

test("odd names are found as shown, kept whole, and stay selected in the 2-level census", async () => {
  const folder = new Folder("names");
  const rows = [
    ["box", 9000, 9],
    ["a,b,c", 800, 8],
    ["two\nlines", 70, 7],
  ];
  const shapes = [
    ["box[a,b,c,two\nlines]", 5000, 5],
    ["box[]", 4000, 4],
    ["a,b,c[]", 800, 8],
    ["two\nlines[]", 70, 7],
  ];
  folder.add({ rows, shapes });
  const page = await open(`${pageOf(folder.finish())}#key=box`);
  await shows(page, ".details .share .key", /^“a,b,c”, two\\nlines$/);
  await press(page, "2-level type");
  await becomes(
    () => texts(page, ".row[aria-selected=true] .key"),
    ["box[a,b,c,two\\nlines]", "box[]"],
  );
  await shows(page, ".details .facts", /^Total8\.79 KiB/);
  await clickOn(page, page.locator(".rows .row").nth(2));
  await press(page, "Type");
  await becomes(() => texts(page, ".row[aria-selected=true] .key"), ["a,b,c"]);
  await page.getByRole("searchbox").fill("two\\nlines");
  await becomes(() => tableKeys(page), ["two\\nlines"]);
  await page.done();
});

test("old paths, doubtful paths and guessed names are marked", async () => {
  const holder = (field) =>
    `a_long_name_of_a_global.with_a_long_field → a_long_type.${field} → node`;
  const suspects = ["first", "second"].map((key) => ({
    key,
    bytes_per_hour: 9,
    holder: holder(key),
  }));
  const folder = new Folder("unsure", { suspects });
  for (const total of [88_064, 27_000_000]) folder.add({ rows: [["node", total, 1]] });
  const amount = { total: 88_064, count: 1 };
  const steps = [{ text: "table[]" }, { text: "a list of 56 B" }, { text: "node", implied: true }];
  const paths = [{ steps, doubtful: true, ...amount }];
  const evidence = [{ evidence: "guess", ...amount }];
  const keys = [{ key: "node", retained: 88_064, paths, evidence, ...amount }];
  folder.write("holders.json", JSON.stringify({ sample: 1, seconds: 0, keys }));
  const page = await open(`${pageOf(folder.finish())}#key=node`, PHONE);
  await shows(
    page,
    ".details .notice.warn",
    /sample 1, at 0 s, when the key was 86\.0 KiB.* 25\.7 MiB/,
  );
  assert.doesNotMatch((await texts(page, ".details")).join(), /would free/);
  assert.deepEqual(await texts(page, ".path.doubtful li"), ["table[]", "a list of 56 B"]);
  assert.deepEqual(await texts(page, ".path .doubt, .rows .doubt"), ["doubtful", "guessed"]);
  const isCut = (all) => all.map((path) => path.scrollWidth > path.clientWidth);
  assert.deepEqual(await page.$$eval(".suspect .holder", isCut), [false, false]);
  await press(page, "Previous sample");
  await shows(page, ".details", /would free 86\.0 KiB/);
  assert.deepEqual(await texts(page, ".details .notice"), []);
  await page.done();
});

test("skipped samples are counted and explained, times are of the clock, and a restart starts anew", async () => {
  const folder = new Folder("skipping");
  folder.add({ rows: [["node", 9000, 1]] });
  folder.add({ skipped: "the link is down", rss: "" });
  folder.mark(15, "restarted as pid 4194303");
  for (const total of [1000, 1500]) folder.add({ rows: [["node", total, 1]] });
  const page = await open(pageOf(folder.finish()), { hasTouch: true });
  await page.mouse.move(...(await point(page, 1 / 3, 0.5)));
  await shows(page, ".stage .tip", /Skipped: the link is down$/);
  const reason = page.getByText("The link is down: 1 sample, at 2025-01-01 00:00:10 UTC");
  await page.getByText("1 sample skipped").tap();
  await reason.waitFor();
  await page.getByText("1 sample skipped").press("Enter");
  await reason.waitFor({ state: "hidden" });
  await shows(page, ".moments", /at 30 s, 2025-01-01 00:00:30 UTC/);
  assert.deepEqual(await texts(page, ".stage .rule.mark"), ["restarted as pid 4194303"]);
  assert.equal((await table(page)).get("node").change, 500);

  await page.evaluate(() => {
    window.written = [];
    CanvasRenderingContext2D.prototype.fillText = (text) => window.written.push(text);
  });
  await press(page, "Lines");
  await page.waitForFunction(() => window.written.join().includes("20 s,00:00:20"));
  await page.done();
});

test("untouched lost memory is not taken off the reachable, and retained sizes are shown", async () => {
  const folder = scratch("untouched");
  const options = ["--max-pause=1m", "-i", "off", "--retained", "--by=root", "-o", folder];
  output(
    built("heapcensus"),
    ["run", ...options, "--", built("tests/targets/swelling"), "lost"],
    "",
  );
  const page = await open(`${pageOf(folder)}#tab=memory`);
  await shows(page, ".parts", /^Reachable20\.\d MiB[^M]*Unreachable[\d.]+ KiB/);

  await press(page, "Heap");
  const absent = size(rowsOf(folder, "samples.csv").at(-1).not_resident);
  await shows(page, ".stage .footnote", new RegExp(`larger than RSS, since ${absent} of it`));
  const recorded = rowsOf(folder, "census.csv").map(({ key, retained }) => [key, Number(retained)]);
  assert.deepEqual(
    [...(await table(page))].map(([key, row]) => [key, row.retained]),
    recorded,
  );
  assert.deepEqual(
    (await download(page)).map(({ key, retained }) => [key, Number(retained)]),
    recorded,
  );
  await press(page, "Root");
  await clickOn(page, page.locator(".rows .row", { hasText: "survivors" }));
  await shows(page, ".details section", /^What it holds.* in 10 objects.*survivors/);
  await page.done();
});

test("a folder of release 0.1 shows all that it has", async () => {
  const folder = scratch("released");
  cpSync(new URL("../fixtures/0.1.0.run", import.meta.url), folder, { recursive: true });
  const page = await open(pageOf(folder));
  const recorded = rowsOf(folder, "census.csv").map(({ key, total }) => [key, Number(total)]);
  assert.deepEqual(
    [...(await table(page))].map(([key, { total }]) => [key, total]),
    recorded,
  );
  await shows(page, ".verdict", /^Growing steadilyparcelgrows by .*held by/);
  await shows(page, ".details .path", /parcels/);
  await shows(page, ".spans", /depot\/grow/);
  await press(page, "RSS");
  const { allocated, unreachable } = rowsOf(folder, "samples.csv").at(-1);
  await shows(
    page,
    ".parts",
    new RegExp(`^Reachable${size(allocated - unreachable)}.*Unreachable920 B`),
  );
  await press(page, "Retained");
  await shows(page, ".icicle", /parcel/);
  await press(page, "Cost");
  await shows(page, ".phases", /capture/);
  await page.done();
});

test("a Python class with a very long name is shortened, and found", async () => {
  const folder = scratch("long-name");
  const script = [
    "import ctypes",
    'kind = type("Long" + "x" * 600, (), {})',
    "kept = [kind() for _ in range(777)]",
    "ctypes.CDLL(None).heapcensus_census(None)",
  ].join("\n");
  const options = ["--max-pause=1m", "-i", "off", "-o", folder];
  output(built("heapcensus"), ["run", ...options, "--", "/usr/bin/python3", "-c", script], "");
  const page = await open(`${pageOf(folder)}#search=Longxxx`);
  const [[key, { count }]] = await table(page);
  assert.match(key, /Longx+/);
  assert.ok(key.length < 600);
  assert.equal(count, 777);
  await page.done();
});

test("the memory's chart has the limit and what is swapped out", async () => {
  const folder = new Folder("limited", { memory_limit: 2 << 20 });
  folder.write("memory.csv", "sample,seconds,pid,part,key,resident,pss,swapped,count\n");
  for (const number of [1, 2]) {
    folder.append("memory.csv", `${number},0,1,objects,glibc,${1 << 20},0,${number << 17},1\n`);
    folder.add({ rows: [["node", (1 << 20) - 4096, 1]] });
  }
  const page = await open(`${pageOf(folder.finish())}#tab=memory`);
  await shows(page, ".memory-facts", /Limit 2\.00 MiB, of which RSS is 50%/);
  await shows(page, ".figure-table tbody", /^objects: glibc1\.00 MiB01256 KiB$/);
  await page.mouse.move(...(await point(page, 0.9, 0.8)));
  await shows(page, ".stage .tip", /Limit2\.00 MiBRSS1\.00 MiBSwapped out256 KiB/);
  await page.done();
});

test("a guessed name is marked though the run has no paths for it", async () => {
  const folder = new Folder("guessing");
  const rows = [
    ["sure", 9000, 10],
    ["hunch", 800, 10],
  ];
  for (let count = 0; count < 3; count++) folder.add({ rows });
  folder.finish();
  const columns = "key,total,count,max,avg,unreachable_total,unreachable_count,guessed\n";
  const lines = (start, sure, hunch) =>
    `${start}sure,9000,10,900,900,0,0,${sure}\n${start}hunch,800,10,80,80,0,0,${hunch}\n`;
  const history = [lines("1,0,", 0, 0), lines("2,10,", 6, 0), lines("3,20,", 1, 9)];
  folder.write("history.csv", `sample,seconds,${columns}${history.join("")}`);
  folder.write("census.csv", columns + lines("", 1, 9));
  const page = await open(`${pageOf(folder.path)}#key=hunch`);
  const names = () => texts(page, ".rows .column-key, .details h2");
  assert.deepEqual(await names(), ["hunchguessed", "sure", "hunchguessed"]);
  await press(page, "Previous sample");
  await becomes(names, ["hunch", "sureguessed", "hunch"]);
  await page.done();
  const census = await (await serve(["view", folder.path])).get("api/census");
  assert.deepEqual(census.guessed, [
    [0, 1],
    [1, 9],
  ]);
});

test("neither the last time on the axis nor a key with its holder is cut", async () => {
  const folder = new Folder("cut");
  const rows = [["untyped 4096 to 4127 B under ngx_event_timer_rbtree (doubtful)", 9000, 1]];
  for (let count = 0; count < 3; count++) folder.add({ rows });
  const page = await open(pageOf(folder.finish()));
  const isCut = (name) => name.scrollWidth > name.clientWidth;
  assert.equal(await page.$eval(".legend .head", isCut), false);
  await page.evaluate(() => {
    window.labels = [];
    CanvasRenderingContext2D.prototype.fillText = function (text, x) {
      const cut = x + this.measureText(text).width / 2 > this.canvas.width;
      window.labels.push({ text, cut });
    };
  });
  await press(page, "Lines");
  await page.waitForFunction(() => window.labels.some(({ text }) => text === "20 s"));
  assert.deepEqual(await page.evaluate(() => window.labels.filter(({ cut }) => cut)), []);
  await page.done();
});
