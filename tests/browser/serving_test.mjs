#!/usr/bin/env -S node --test-reporter=tap
// The server and the exports, as other programs see them.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { get } from "node:http";
import { connect } from "node:net";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";
import { Folder, HOSTILE_KEYS, hostileRun } from "./folder.mjs";
import { becomes, parseCsv } from "./reading.mjs";
import { built, finish, output, PATIENCE_MS, scratch, serve, start } from "./support.mjs";

after(finish);

const hostile = hostileRun("hostile");
const heapcensus = (...words) =>
  spawnSync(built("heapcensus"), words, { encoding: "utf8", timeout: PATIENCE_MS });
const exported = (folder, format) => {
  const file = scratch(`export.${format}`);
  output(built("heapcensus"), ["export", folder, "--format", format, "-o", file]);
  return file;
};

async function statusOf(url, headers = {}) {
  const [response] = await once(get(url, { headers, agent: false }), "response");
  response.destroy();
  return response.statusCode;
}

test("every path needs the token and a host name of ours", async () => {
  const environment = { HEAPCENSUS_TOKEN: "s3cret", HEAPCENSUS_HTTP_HOSTS: "proxy.test" };
  const server = await serve(["view", hostile], environment);
  const { origin, hostname, port } = new URL(server.url);
  assert.equal(hostname, "127.0.0.1");
  for (const path of ["/", "/metrics", "/api/run", "/api/events", "/api/holders"]) {
    const url = origin + path;
    for (const query of ["", "?token=", "?token=s3cre", "?token=s3crex", "?token=s3cret2"]) {
      assert.equal(await statusOf(url + query), 401, path + query);
    }
    assert.equal(await statusOf(url, { Authorization: "Bearer wrong" }), 401);
    assert.equal(await statusOf(url, { Authorization: "Bearer s3cret" }), 200);
    for (const [host, status] of Object.entries({
      localhost: 200,
      "[::1]": 200,
      "Proxy.Test": 200,
      "other.test": 403,
      "localhost.other.test": 403,
      "127.0.0.1.other.test": 403,
    })) {
      assert.equal(
        await statusOf(`${url}?token=s3cret`, { Host: `${host}:${port}` }),
        status,
        host,
      );
    }
  }
  assert.equal((await fetch(`${origin}/api/census`, { method: "POST" })).status, 401);
  assert.equal((await fetch(server.at("api/census"), { method: "POST" })).status, 409);
  assert.equal(await statusOf(server.at("api/samples?after=x")), 400);
  assert.equal(await statusOf(server.at("api/update?version=x")), 400);
  for (const [method, status] of [
    ["HEAD", 200],
    ["PUT", 405],
  ]) {
    const answer = await fetch(server.at("api/run"), { method });
    assert.deepEqual(
      [answer.status, answer.headers.get("Content-Type")],
      [status, "application/json"],
    );
  }
  for (const path of ["run.json", "api/history?by=none", "api/census?sample=2"]) {
    assert.equal(await statusOf(server.at(path)), 404, path);
  }
  assert.equal(await server.stop(), 0);
});

test("the API gives keys back exactly, and invalid UTF-8 as text", async () => {
  const server = await serve(["view", hostile]);
  const history = await server.get("api/history?by=type2&after=2");
  assert.deepEqual(history.keys, HOSTILE_KEYS);
  assert.deepEqual(
    history.samples.map(({ sample }) => sample),
    [3],
  );
  assert.deepEqual(history.samples[0].rows[1], [1, 33_000, 3, 11_000, 0, 0]);
  const census = await server.get("api/census?sample=1");
  assert.deepEqual(census.rows[2].slice(0, 3), [HOSTILE_KEYS[2], 10_000, 1]);
  await server.stop();

  const folder = new Folder("bytes");
  folder.append("history.csv", Buffer.from("1,0.000,caf\xe9,8,1,8,8,0,0\n", "latin1"));
  folder.add({ rows: [] });
  const other = await serve(["view", folder.path]);
  assert.deepEqual((await other.get("api/history")).keys, ["café"]);
  await other.stop();
});

test("promtool accepts the metrics, whose keys are bounded and add up", async () => {
  const folder = new Folder("many");
  folder.add({ rows: Array.from({ length: 1000 }, (_, i) => [`k${i}`, 2000 - i, 1]) });
  folder.add({ skipped: "busy" });
  for (const [path, series, total] of [
    [hostile, HOSTILE_KEYS.length + 1, 78 * 3000],
    [folder.finish(), 51, 1_500_500],
  ]) {
    const server = await serve(["view", path]);
    const metrics = await (await fetch(server.at("metrics"))).text();
    output(built("viewers/promtool"), ["check", "metrics"], metrics);
    const keys = [...metrics.matchAll(/^heapcensus_key_bytes\{(.*)\} (\d+)$/gm)];
    assert.equal(new Set(keys.map(([, label]) => label)).size, series);
    assert.equal(
      keys.reduce((sum, [, , value]) => sum + Number(value), 0),
      total,
    );
    assert.match(metrics, new RegExp(`^heapcensus_allocated_bytes ${total}$`, "m"));
    assert.ok(metrics.length < 20_000);
    await server.stop();
  }
});

test("the series of many processes and rows are bounded, and add up", async () => {
  const folder = new Folder("crowd", { target: { name: "crowd", pid: 1, service: true } });
  const pids = Array.from({ length: 100 }, (_, i) => i + 1);
  const rows = (row) => pids.map((pid) => `1,0,${pid},${row(pid)}\n`).join("");
  folder.write(
    "processes.csv",
    `sample,seconds,pid,name,status,rss\n${rows((pid) => `worker,ok,${pid}`)}`,
  );
  folder.write(
    "memory.csv",
    `sample,seconds,pid,part,key,resident\n${rows((pid) => `files,/lib/${pid},${pid}`)}`,
  );
  folder.add({ rows: [] });
  folder.add({ skipped: "the link is down", rss: "" });
  const server = await serve(["view", folder.finish()]);
  const metrics = await (await fetch(server.at("metrics"))).text();
  for (const [family, series] of Object.entries({ process: 21, memory: 41 })) {
    const pattern = new RegExp(`^heapcensus_${family}_resident_bytes\\{.*\\} (\\d+)$`, "gm");
    const values = [...metrics.matchAll(pattern)].map(([, value]) => Number(value));
    assert.deepEqual([values.length, values.reduce((a, b) => a + b)], [series, 5050]);
  }
  assert.doesNotMatch(metrics, /heapcensus_resident_bytes|proportional/);
  await server.stop();
});

test("the example alert fires for steady growth and not for a sawtooth", () => {
  const cases = fileURLToPath(new URL("alerts_test.yml", import.meta.url));
  output(built("viewers/promtool"), ["test", "rules", cases]);
});

test("clients that never read delay no sample", async () => {
  const target = start(built("tests/targets/depot"), [], { HEAPCENSUS_SOCKET: scratch("socket") });
  await target.next(/^ready$/);
  const options = ["-o", scratch("stalled"), "-i", "off", "--http", "0"];
  const daemon = await serve(["attach", String(target.child.pid), ...options]);
  const { port, search } = new URL(daemon.url);
  const request = (path) => `GET ${path}${search} HTTP/1.1\r\nHost: localhost\r\n\r\n`;
  const stalled = [request("/").repeat(200), request("/api/events"), "GET / HT"].map((text) => {
    const socket = connect(port, "127.0.0.1").on("error", () => {});
    socket.pause().write(text);
    return socket;
  });
  for (let count = 1; count <= 3; count++) {
    await becomes(async () => (await daemon.get("api/run")).sample_count, count);
    await fetch(daemon.at("api/census"), { method: "POST" });
  }
  assert.equal(await daemon.stop(), 0);
  for (const socket of stalled) socket.destroy();
});

test("hp2ps draws the hp export, in which every key is a band", () => {
  const single = new Folder("single");
  single.add({ rows: [["only one", 4096, 1]] });
  for (const folder of [single.finish(), hostile]) {
    const picture = output("hp2ps", ["-t0"], readFileSync(exported(folder, "hp")));
    assert.match(picture, folder === hostile ? /\(_12_monkeys#2\) show/ : /\(only_one\) show/);
    assert.doesNotMatch(picture, /nan|inf /);
  }
  const last = readFileSync(scratch("export.hp"), "utf8").split("BEGIN_SAMPLE 20.000\n")[1];
  const bands = new Map(
    last
      .split("\n")
      .slice(0, -2)
      .map((line) => line.split("\t")),
  );
  assert.deepEqual(
    [...bands.values()].map(Number),
    HOSTILE_KEYS.map((_, i) => 3000 * (12 - i)),
  );
});

test("pprof opens the profile, with the paths as stacks", () => {
  const report = (...words) =>
    output(built("viewers/pprof"), [...words, exported(hostile, "pprof")]);
  const top = report("-top", "-unit=B", "-nodefraction=0");
  assert.match(top, /Type: inuse_space[^]* of 234000B total/);
  assert.match(top, /^ *6000B.*one>$[^]*^ *3000B.*two>$/m);
  const stack = report("-traces", "-unit=B")
    .match(/30000B +(.*)\n +(.*)\n +(.*)\n-/)
    .slice(1);
  assert.deepEqual(stack, [HOSTILE_KEYS[0], "list.next", HOSTILE_KEYS[1]]);
  assert.match(report("-top", "-sample_index=inuse_objects"), / of 36 total/);
});

async function everything(folder) {
  const server = await serve(["view", folder]);
  const routes = ["samples", "history", "history?by=type2", "census"];
  const documents = await Promise.all(routes.map((route) => server.get(`api/${route}`)));
  const { marks } = await server.get("api/run");
  await server.stop();
  return [...documents, marks, readFileSync(exported(folder, "hp"), "utf8")];
}

function smallRun(name) {
  const folder = new Folder(name);
  for (const n of [1, 2, 3])
    folder.add({
      rows: [
        ["map<a, b>", n * 5000, n],
        ["é", 9, 1],
      ],
      seconds: n * 1.5,
    });
  folder.mark(2.25, "warm");
  return folder;
}

test("a run that a spreadsheet saved again reads the same", async () => {
  const original = smallRun("original").finish();
  const expected = await everything(original);
  const quoted = (cell) => `"${cell.replace(/^(\d+)\.(\d+)$/, "$1,$2")}"`;
  const savers = {
    european: (rows) => `\ufeff${rows.map((cells) => cells.map(quoted).join(";")).join("\r\n")}`,
    unicode: (rows) => {
      const text = rows.map((cells) => `${cells.reverse().join("\t")}\r\n`).join("");
      return Buffer.from(`\ufeff${text}`, "utf16le");
    },
  };
  for (const [name, save] of Object.entries(savers)) {
    cpSync(original, scratch(name), { recursive: true });
    for (const file of ["samples", "history", "history2", "census", "marks"]) {
      const rows = parseCsv(readFileSync(`${original}/${file}.csv`, "utf8"));
      const cells = [Object.keys(rows[0]), ...rows.map(Object.values)];
      writeFileSync(scratch(`${name}/${file}.csv`), save(cells));
    }
    assert.deepEqual(await everything(scratch(name)), expected, name);
  }
});

test("a run that was cut short reads as far as its last whole sample", async () => {
  const folder = smallRun("cut");
  const expected = await everything(folder.finish(null));
  folder.append("history.csv", '4,6.000,é,9,1,9,9,0,0\n4,6.000,"map<a,');
  folder.append("samples.csv", "4,2025-01-01T00:00:06.000Z,6.000,,ok,,fork,1,1,1,1,0,0,0,0,0,0,12");
  assert.deepEqual(await everything(folder.path), expected);
});

test("a folder that turns bad while it is served gives errors, not a smaller heap", async () => {
  const folder = smallRun("turning");
  const server = await serve(["view", folder.path]);
  folder.append("history.csv", "4,6.000,x,many,1,1,1,0,0\n");
  folder.add({ rows: [] });
  await becomes(() => statusOf(server.at("metrics")), 500);
  assert.match((await server.get("api/history")).error, /history\.csv.*many/);
  await server.stop();
});

test("what cannot be read or written gets one line and a status", async () => {
  mkdirSync(scratch("plain"));
  const newer = new Folder("newer", { format_version: 99 }).path;
  const damaged = smallRun("damaged");
  damaged.append("history.csv", "3,4.500,x,many,1,1,1,0,0\n");
  const mistyped = new Folder("mistyped");
  mistyped.append("samples.csv", "1,,0,,skipt,,,,,,,,,,,,,1\n");
  const server = await serve(["view", hostile]);
  for (const [words, status, pattern] of [
    [["view", scratch("missing")], 1, /No such file/],
    [["view", scratch("plain")], 1, /not a run's folder/],
    [["view", mistyped.path], 1, /line 2: the status must be/],
    [["view", newer], 1, /newer format; upgrade/],
    [["view", damaged.path], 1, /history\.csv.*8.*many/],
    [["view", hostile, "--http", "99999"], 2, /not an address/],
    [["view", hostile, "--http", new URL(server.url).port], 1, /already in use; choose another/],
    [["export", hostile], 2, /add --format hp/],
    [["export", hostile, "--format", "svg"], 2, /no format svg/],
    [["export", hostile, "--format", "hp", "-o", scratch("no/file")], 1, /cannot write.*No such/],
    [["export", new Folder("bare").path, "--format", "pprof"], 4, /has no census/],
  ]) {
    const result = heapcensus(...words);
    assert.equal(result.status, status, result.stderr);
    assert.match(result.stderr, /^heapcensus: .*\n$/);
    assert.match(result.stderr, pattern);
  }
  await server.stop();
});
