#!/usr/bin/env -S node --test-reporter=tap
// The verdict, the rows of the memory and the processes of real runs, on the page and as metrics.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { Folder } from "./folder.mjs";
import {
  address,
  becomes,
  cellsOf,
  clickOn,
  press,
  rowsOf,
  shows,
  size,
  table,
  texts,
} from "./reading.mjs";
import { built, finish, open, output, pageOf, PHONE, scratch, serve, start } from "./support.mjs";

after(finish);

const PATIENTLY = ["--max-pause=1m", "-i", "off"];
const describe = (folder) => JSON.parse(readFileSync(`${folder}/run.json`, "utf8"));
const sum = (rows, field) => rows.reduce((total, row) => total + Number(row[field]), 0);

function latest(folder, file) {
  const rows = rowsOf(folder, file);
  return rows.filter(({ sample }) => sample === rows.at(-1).sample);
}

/** The metrics, which promtool must accept, by their names with labels. */
async function metricsOf(server) {
  const text = await (await fetch(server.at("metrics"))).text();
  output(built("viewers/promtool"), ["check", "metrics"], text);
  const series = [...text.matchAll(/^heapcensus_(.*) (\S+)$/gm)];
  const metrics = new Map(series.map(([, name, value]) => [name, Number(value)]));
  assert.equal(metrics.size, series.length);
  return metrics;
}

test("a leak outside the heap opens on its row of the memory", async () => {
  const folder = scratch("memfd");
  const program = [built("tests/targets/swelling"), "memfd"];
  output(built("heapcensus"), ["run", ...PATIENTLY, "-o", folder, "--", ...program], "");
  const page = await open(pageOf(folder), PHONE);
  const sentences = await texts(page, ".verdict :is(p, .finding)");
  assert.deepEqual(sentences, describe(folder).verdict.replaceAll("`", "").split("\n"));

  const shown = await cellsOf(page, "Rows of the memory");
  const recorded = latest(folder, "memory.csv");
  assert.equal(shown.length, recorded.length);
  for (const { part, key, resident } of recorded) {
    assert.equal(shown.find(([name]) => name === `${part}: ${key}`)[1], size(resident));
  }
  const first = rowsOf(folder, "memory.csv").filter(({ sample }) => sample === "1");
  const before = sum(
    first.filter(({ key }) => key === "memfd:tile"),
    "resident",
  );
  assert.deepEqual(shown[0], [
    "shared: memfd:tile",
    "10.0 MiB",
    `+${size((10 << 20) - before)}`,
    "10",
  ]);
  await shows(page, ".memory-facts", /^Threads 1Mappings/);
  await press(page, "Heap");
  await clickOn(page, page.locator(".finding").first());
  await becomes(() => texts(page, ".figure-table [aria-pressed=true]"), ["shared: memfd:tile"]);
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  await page.done();

  const metrics = await metricsOf(await serve(["view", folder]));
  assert.equal(metrics.get('memory_resident_bytes{part="shared",key="memfd:tile"}'), 10 << 20);
  assert.ok(
    metrics.get('memory_suspect_growth_bytes_per_second{key="memfd:tile",part="shared"}') > 0,
  );
});

test("a service is shown by process, and a click narrows the page to one", async () => {
  const folder = scratch("workers");
  const master = start(built("tests/targets/workers"), ["2"]);
  await master.next(/^ready$/);
  const words = ["--tree", String(master.child.pid), ...PATIENTLY, "--http=0", "-o", folder];
  const daemon = await serve(["attach", ...words]);
  let leaker;
  for (let count = 1; count <= 7; count++) {
    await becomes(async () => (await daemon.get("api/run")).sample_count, count);
    if (count === 7) break;
    master.child.stdin.write("leak 1\n");
    [leaker] = await master.next(/^\d+$/);
    await fetch(daemon.at("api/census"), { method: "POST" });
  }
  const page = await open(daemon.url);
  await shows(
    page,
    ".finding",
    new RegExp(`job grows by .* in workers\\[${leaker}\\].*finished_jobs`),
  );
  const processes = latest(folder, "processes.csv");
  await shows(page, ".totals", new RegExp(`PSS${size(sum(processes, "pss"))}.*Processes3`));
  await press(page, "Processes");
  const shown = await cellsOf(page, "Processes");
  for (const { pid, pss, rss, allocated } of processes) {
    const [name, ...cells] = shown.find(([name]) => name.startsWith(`workers[${pid}]`));
    assert.deepEqual([cells[0], cells[2], cells[3]], [pss, rss, allocated].map(size));
    assert.equal(name.endsWith("grows"), pid === leaker);
  }

  await press(page, `workers[${leaker}]`);
  await becomes(() => address(page), { process: leaker });
  await becomes(async () => (await table(page)).get("job").count, 5000 + 6 * 500);
  const own = processes.find(({ pid }) => pid === leaker);
  await shows(page, ".totals", new RegExp(`^Heap${size(own.allocated)}.*RSS${size(own.rss)}`));
  await press(page, "RSS");
  assert.deepEqual((await cellsOf(page, "Rows of the memory"))[0].slice(0, 2), [
    "shared: shared anonymous",
    "16.0 MiB",
  ]);
  await press(page, "Show all processes");
  await becomes(async () => (await table(page)).get("job").count, 2 * 5000 + 6 * 500);

  const metrics = await metricsOf(daemon);
  assert.equal(
    metrics.get(`process_proportional_bytes{name="workers",pid="${leaker}"}`),
    Number(own.pss),
  );
  assert.ok(metrics.get('suspect_growth_bytes_per_second{key="job",leak="1"}') > 0);
  assert.equal(await daemon.stop(), 0);
  await page.done();
});

test("a suspect leads out of a process that lacks it, and unnamed processes are not cleared", async () => {
  const pids = [2, 3, 4, 5, 6, 7, 8, 9];
  const folder = new Folder("many", {
    target: { name: "many", pid: 1, service: true },
    verdict: "Suspect: +1.00 MiB an hour in shared memory (memfd:tile).",
    memory_suspects: [{ part: "shared", key: "memfd:tile", bytes_per_hour: 1 << 20, pids }],
  });
  folder.write("memory.csv", "sample,seconds,pid,part,key,resident,pss,swapped,count\n");
  folder.write(
    "processes.csv",
    "sample,seconds,pid,name,status,reason,objects,allocated,rss,pss\n",
  );
  for (const pid of [1, ...pids, 10]) {
    const row = pid === 1 ? "objects,glibc" : "shared,memfd:tile";
    folder.append("memory.csv", `1,0,${pid},${row},4096,4096,0,1\n`);
    folder.append("processes.csv", `1,0,${pid},many,ok,,1,100,4096,4096\n`);
  }
  folder.add({ rows: [["node", 1000, 10]] });
  const page = await open(`${pageOf(folder.finish())}#tab=processes`);
  await page.getByText("those without a mark may grow too").waitFor();
  await press(page, "many[1]");
  await shows(page, "h1", /^many\[1\]$/);
  await clickOn(page, page.locator(".finding"));
  await becomes(() => texts(page, ".figure-table [aria-pressed=true]"), ["shared: memfd:tile"]);
  await page.done();
});

test("a service's paths do not pass for those of the sample if they hold less", async () => {
  const folder = new Folder("lagging", { target: { name: "lagging", pid: 1, service: true } });
  for (const total of [950, 1000]) folder.add({ rows: [["node", total, 1]] });
  const amount = { total: 950, count: 1 };
  const keys = [{ key: "node", paths: [{ steps: [{ text: "nodes" }], ...amount }], ...amount }];
  folder.write("holders.json", JSON.stringify({ sample: 2, seconds: 10, keys }));
  const page = await open(pageOf(folder.finish()));
  const note = page.getByText("as last found, which may be earlier");
  await note.waitFor();
  await press(page, "Previous sample");
  await note.waitFor({ state: "hidden" });
  await page.done();
});
