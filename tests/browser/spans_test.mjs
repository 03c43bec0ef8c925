#!/usr/bin/env -S node --test-reporter=tap
// The panels of the program's spans and of the daemon's phases, from a real run.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { built, finish, open, output, pageOf, scratch } from "./support.mjs";

after(finish);

const QUERY = 'db/=query, "<b>"';

function rowsOf(page, label) {
  return page
    .getByRole("region", { name: label })
    .locator("tbody tr")
    .evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));
}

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

  const sites = new Map((await rowsOf(page, "Totals of each site")).map(([a, ...b]) => [a, b]));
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
  const shown = (await rowsOf(page, "Phases")).map(([phase]) => phase);
  assert.ok(shown.includes("capture"));
  assert.deepEqual(shown, [...new Set(recorded.map(([, , phase]) => phase))]);
  const workers = new Set(recorded.map(([, worker]) => worker));
  assert.equal(await page.locator(".phases .lane").count(), workers.size);
  await page.done();
});
