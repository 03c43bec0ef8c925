#!/usr/bin/env -S node --test-reporter=tap
// The panels of the program's spans and of the daemon's phases, from a real run.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { Folder } from "./folder.mjs";
import { becomes, cellsOf, press, shows } from "./reading.mjs";
import { built, finish, open, output, pageOf, scratch } from "./support.mjs";

after(finish);

const QUERY = 'db/=query, "<b>"';

function lines(folder, name) {
  const text = readFileSync(`${folder}/${name}`, "utf8");
  return text
    .trim()
    .split("\n")
    .map((line) => line.split(","));
}

test("spans line up with the chart, and phases are those of the sample", async () => {
  const folder = scratch("spans");
  const program = [built("tests/targets/spanner"), "1234", "query", "mark", "task"];
  const options = ["--max-pause=1m", "-i", "off", "-o", folder];
  output(built("heapcensus"), ["run", ...options, "--", ...program]);
  const page = await open(pageOf(folder));

  const sites = new Map((await cellsOf(page, "Totals of each site")).map(([a, ...b]) => [a, b]));
  assert.deepEqual([...sites.keys()].sort(), [QUERY, "work/job task", "work/step"]);
  assert.equal(sites.get("work/step")[0], "1,234");
  assert.match(sites.get(QUERY).at(-1), / rows\/s$/);

  // The mark is made as the query ends, and marks.csv rounds it to a millisecond.
  const lane = page.locator(".spans .lane", { hasText: QUERY });
  const bar = await lane.locator("path").last().boundingBox();
  const axis = await lane.locator("svg").boundingBox();
  const mark = await page.locator(".stage .rule.mark[title^=here]").first().boundingBox();
  const seconds = Number(lines(folder, "samples.csv").at(-1)[2]);
  assert.ok(Math.abs(bar.x + bar.width - mark.x) < 3 + (axis.width * 0.005) / seconds);
  await page.mouse.move(bar.x + bar.width / 2, bar.y + bar.height / 2);
  assert.match(await page.locator(".spans .figures").textContent(), /query.*: 1 call, /);

  await page.getByRole("button", { name: "Cost", exact: true }).click();
  const [, sample] = (await page.locator(".phases .caption").textContent()).match(/sample (\d+)/);
  const recorded = lines(folder, "phases.csv").filter(([number]) => number === sample);
  const shown = (await cellsOf(page, "Phases")).map(([phase]) => phase);
  assert.ok(shown.includes("capture"));
  assert.deepEqual(shown, [...new Set(recorded.map(([, , phase]) => phase))]);
  const workers = new Set(recorded.map(([, worker]) => worker));
  assert.equal(await page.locator(".phases .lane").count(), workers.size);
  await page.done();
});

test("the totals follow the zoom and the comparison, beside the heap's growth", async () => {
  const folder = new Folder("stretches");
  for (const total of [1000, 1500, 1500, 1200]) folder.add({ rows: [["node", total, 1]] });
  const figures = { self_ms: 1, total_ms: 1, wall_ms: 1, min_ms: 1, max_ms: 1 };
  const site = (name, count, ...bursts) => ({ category: "db", name, count, bursts, ...figures });
  const load = site("load", 7, [1e6, 2e6, 5e5, 5], [11e6, 12e6, 2e5, 2]);
  const sites = [load, site("flush", 10, [22e6, 26e6, 4e5, 10])];
  folder.write("spans.json", JSON.stringify({ site_count: 2, sites }));
  const page = await open(`${pageOf(folder.finish())}#since=1&at=2&from=10&to=24`);
  const totals = () => cellsOf(page, "Totals of each site");
  await shows(page, ".spans .caption", /from 0 s to 10 s; heap \+500 B/);
  assert.deepEqual(await totals(), [
    ["db/load", "5", "500 ms", "+500 B"],
    ["db/flush", "0", "0 µs", "–"],
  ]);
  await press(page, "Stop comparing");
  await becomes(totals, [
    ["db/load", "2", "200 ms", "0"],
    ["db/flush", "≈ 5", "≈ 200 ms", "–"],
  ]);
  await press(page, "Reset zoom");
  await becomes(async () => (await totals()).map((cells) => cells.at(-2)), ["+500 B", "−300 B"]);
  await page.done();
});
