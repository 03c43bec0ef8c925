// Everything that a user can do with the page of tests/targets/depot.c, live or from the file.
import assert from "node:assert/strict";
import {
  address,
  becomes,
  CHART,
  clickOn,
  colourOf,
  download,
  drag,
  legendKeys,
  near,
  painted,
  point,
  pointOn,
  press,
  shows,
  size,
  table,
  tableKeys,
  texts,
} from "./reading.mjs";
import { eventually } from "./support.mjs";

/** Sample n follows the nth delivery. */
export const SAMPLES = 12;
const PARCELS = 2000;
const PARCEL_SIZE = 120;
const RECEIPT_SIZE = 40008;
const CRATE_BYTES = 400 * 1000;

const parcels = async (page) => (await table(page)).get("parcel");
const row = (page, key) =>
  page.locator(".rows .row", { has: page.getByText(key, { exact: true }) });

/** Where sample n is across the chart. A busy machine spaces the samples unevenly. */
const across = (samples, n) => samples[n - 1].seconds / samples.at(-1).seconds;

/** The middle of the longest gap between two samples, where lines are flattest. */
function flattest(samples) {
  const gaps = samples.slice(1).map((_, i) => [across(samples, i + 1), across(samples, i + 2)]);
  const [[from, to]] = gaps.sort((a, b) => b[1] - b[0] - (a[1] - a[0]));
  return (from + to) / 2;
}

export const INTERACTIONS = {
  async "the table has the latest census and its change"(page, samples) {
    const { rate, ...parcel } = await parcels(page);
    const change = (SAMPLES - 1) * PARCELS * PARCEL_SIZE;
    const total = SAMPLES * PARCELS * PARCEL_SIZE;
    const sizes = { max: PARCEL_SIZE, avg: PARCEL_SIZE, unreachable: 0 };
    assert.deepEqual(parcel, { total, count: SAMPLES * PARCELS, ...sizes, change });
    near(rate, (change * 3600) / (samples.at(-1).seconds - samples[0].seconds), 1);
    assert.equal((await table(page)).get("crate").change, 0);
    assert.deepEqual(await texts(page, ".notice.bad, .notice.warn"), []);
    const trend = await row(page, "parcel").locator(".spark .edge").getAttribute("d");
    const heights = [...trend.matchAll(/,([\d.]+)/g)].map(([, y]) => -y);
    assert.ok(heights.length > 2 && heights.slice(1).every((height, i) => height > heights[i]));
  },

  async "bands are as thick as their keys are large, below the RSS line"(page) {
    const parcel = await painted(page, await colourOf(page, "parcel"), 1);
    const crate = await painted(page, await colourOf(page, "crate"), 1);
    near(crate.share, (parcel.share * CRATE_BYTES) / (SAMPLES * PARCELS * PARCEL_SIZE), 0.01);
    await press(page, "RSS line");
    await eventually(async () => {
      const alone = await painted(page, await colourOf(page, "parcel"), 1);
      assert.ok(alone.share > parcel.share * 1.2);
    });
  },

  async "a key keeps its colour as shares, lines, objects and in a search"(page, samples) {
    const colour = await colourOf(page, "parcel");
    await press(page, "Share");
    const share = (SAMPLES * PARCELS * PARCEL_SIZE) / samples.at(-1).allocated;
    await eventually(async () => near((await painted(page, colour, 1)).share, share, 0.015));
    await press(page, "Objects");
    const objects = (SAMPLES * PARCELS) / samples.at(-1).objects;
    await eventually(async () => near((await painted(page, colour, 1)).share, objects, 0.015));
    assert.equal((await parcels(page)).change, (SAMPLES - 1) * PARCELS);
    await press(page, "Lines");
    await eventually(async () => {
      // In some columns, smoothing leaves a sloping line no pixel of its exact colour.
      const columns = [0, 1, 2, 3, 4].map((step) => flattest(samples) - step * 0.003);
      const lines = await Promise.all(columns.map((across) => painted(page, colour, across)));
      near(Math.max(...lines.map((line) => line.share)), 0.012, 0.011);
    });
    const crate = await colourOf(page, "crate");
    await page.getByRole("searchbox").fill("crate");
    await becomes(() => legendKeys(page), ["crate"]);
    assert.equal(await colourOf(page, "crate"), crate);
  },

  async "every view of the run can be chosen"(page) {
    await press(page, "2-level type");
    await eventually(async () => {
      assert.equal(
        (await table(page)).get("parcel[parcel,address]").count,
        (SAMPLES * PARCELS) / 2,
      );
    });
    assert.ok((await legendKeys(page)).includes("crate[]"));
    await press(page, "Type + evidence");
    await shows(page, ".legend", /parcel \| /);
  },

  async "hovering names the band and gives its values"(page) {
    await page.mouse.move(...(await pointOn(page, "crate", 0.998)));
    await shows(page, ".stage .tip", /crateTotal391 KiBObjects400/);
    await page.mouse.move(...(await point(page, 0.5, 0.99)));
    await shows(page, ".stage .tip", /RSS.*Heap/);
  },

  async "a mark is drawn with its label"(page) {
    assert.deepEqual(await texts(page, ".stage .rule.mark"), ["rush hour"]);
  },

  async "dragging zooms, and a button or a double click undoes it"(page, samples) {
    const colour = await colourOf(page, "parcel");
    const flatness = async () =>
      (await painted(page, colour, 0.02)).share / (await painted(page, colour, 1)).share;
    assert.ok((await flatness()) < 0.3);
    await drag(page, Math.max(0.75, across(samples, 8)), 0.999);
    await eventually(async () => assert.ok((await flatness()) > 0.5));
    const { from, to, ...rest } = await address(page);
    near(Number(to) / samples.at(-1).seconds, 0.999, 0.002);
    assert.ok(Number(from) > samples.at(-1).seconds * 0.74);
    assert.deepEqual(rest, {});
    await press(page, "Reset zoom");
    await becomes(() => address(page), {});
    await drag(page, 0.6, 0.2);
    await shows(page, ".moments", /Reset zoom/);
    await page.mouse.dblclick(...(await point(page, 0.5, 0.05)));
    await becomes(() => address(page), {});
  },

  async "two moments show their difference"(page, samples) {
    await page.mouse.click(...(await point(page, across(samples, 4), 0.99)));
    const first = Number(await eventually(async () => (await address(page)).at.toString()));
    await becomes(async () => (await parcels(page)).count, first * PARCELS);
    await page.keyboard.down("Shift");
    await page.mouse.click(...(await point(page, across(samples, 10), 0.99)));
    await page.keyboard.up("Shift");
    await shows(page, ".table .caption", /^From /);
    const second = Number((await address(page)).at);
    assert.ok(second > first);
    assert.equal((await parcels(page)).change, (second - first) * PARCELS * PARCEL_SIZE);
    const objects = samples[second - 1].objects - samples[first - 1].objects;
    await shows(page, ".table .caption", new RegExp(`\\+${objects.toLocaleString("en")} objects`));

    await press(page, "Stop comparing");
    await press(page, "Latest");
    await press(page, "Previous sample");
    await shows(page, ".moments", new RegExp(`Sample ${SAMPLES - 1} of`));
    await press(page, "Compare from here");
    await becomes(async () => (await parcels(page)).change, PARCELS * PARCEL_SIZE);
  },

  async "the table sorts, searches, hides bands and downloads"(page) {
    await press(page, "Key");
    await eventually(async () => assert.equal((await tableKeys(page))[0], "address"));
    await page.getByRole("searchbox").fill("R -par -rec -untyped -via");
    await becomes(() => tableKeys(page), ["address", "crate"]);
    await press(page, "Avg");
    await becomes(() => tableKeys(page), ["crate", "address"]);
    const rows = await download(page);
    assert.deepEqual(
      rows.map(({ key }) => key),
      ["crate", "address"],
    );
    assert.deepEqual([rows[0].total, rows[0].count, rows[0].total_change], ["400000", "400", "0"]);
    await clickOn(page, row(page, "crate").locator(".toggle"));
    await becomes(() => legendKeys(page), ["address"]);
    await press(page, "Show 1 hidden");
    await becomes(() => legendKeys(page), ["address", "crate"]);
  },

  async "pointing at a row fades the other bands"(page) {
    const colour = await colourOf(page, "parcel");
    await row(page, "crate").hover();
    await becomes(async () => (await painted(page, colour, 1)).share, 0);
  },

  async "the suspect stands at the top, and leads to its holder"(page) {
    await shows(
      page,
      ".finding",
      /^Suspect: parcel.* grows by [\d.]+ [KMGT]iB an hour.*holds it: depot\.undelivered/,
    );
    await clickOn(page, page.locator(".finding").first());
    await becomes(() => address(page), { tab: "heap", key: "parcel" });
    await shows(page, ".details .path li", /^depot\.undelivered/);
    await press(page, /^Show \d+ growing key/);
    await shows(page, ".suspect", /^parcelgrows by .*held by depot\.undelivered/);
    await press(page, "Show fewer");
  },

  async "a click on a band shows the key's history, paths, pointers and evidence"(page) {
    await page.mouse.click(...(await pointOn(page, "address", 0.998)));
    await shows(page, ".details h2", /^address$/);
    await shows(page, ".details .facts", /Objects12,000Average40 B/);
    await shows(page, ".details .path", /depot\.undelivered.*parcel\.address/);
    await shows(page, ".details section:last-child", /How it got its name.*pointer/);
    assert.equal(await page.locator(".details canvas").count(), 1);
    await clickOn(page, row(page, "parcel"));
    await press(page, /^parcel, address/);
    await shows(page, ".details h2", /^parcel\[parcel,address\]$/);
    await press(page, "Close");
    await becomes(() => address(page), { by: "type2" });
  },

  async "RSS is split, and the costs are shown"(page, samples) {
    await press(page, "RSS");
    await press(page, "By use");
    const { allocated, not_resident: absent, unreachable, rss } = samples.at(-1);
    assert.equal(unreachable, 2 * RECEIPT_SIZE);
    const lost = unreachable - samples.at(-1).unreachable_not_resident;
    await shows(
      page,
      ".parts",
      new RegExp(`Reachable.*Unreachable${size(lost)}.*Free.*Unexplained.*Other`),
    );
    const colours = await page.$$eval(".parts .swatch", (all) => all.map((e) => e.style.color));
    const share = (allocated - absent - lost) / Math.max(...samples.map((s) => s.rss), rss);
    await eventually(async () =>
      near((await painted(page, colours[0], 1)).share, share / 1.06, 0.02),
    );
    await press(page, "Cost");
    await shows(page, ".stage .caption", /^Pause.*in this sample.*\nCensus.*in this sample/);
    const [, pause] = (await texts(page, ".stage .figures"))[0].match(/at most ([\d.]+) ms/);
    near(Number(pause), Math.max(...samples.map((sample) => sample.pause_ms)), 0.5);
  },

  async "the icicle goes from the roots down"(page) {
    await press(page, "Retained");
    const box = (name) => page.getByRole("button", { name }).first();
    const widths = [];
    for (const name of [/^parcel \(/, /^crate \(/])
      widths.push((await box(name).boundingBox()).width);
    near(widths[0] / widths[1], (SAMPLES * PARCELS * (PARCEL_SIZE + 20)) / CRATE_BYTES, 0.3);
    await clickOn(page, box(/^crate \(/));
    await shows(page, ".trail", /^All roots.*crate$/);
    await shows(page, ".details h2", /^crate$/);
    await press(page, "All roots");
    await shows(page, ".trail", /^All roots$/);
  },

  async "the keyboard does it all"(page) {
    await page.focus(CHART);
    for (const key of ["Home", "ArrowRight", "ArrowRight", "+"]) await page.keyboard.press(key);
    await becomes(async () => Object.keys(await address(page)), ["at", "from", "to"]);
    await becomes(async () => (await parcels(page)).count, 3 * PARCELS);
    for (const key of ["0", "End", "/", "a", "Tab", "Tab", "ArrowDown", "Enter", " "]) {
      await page.keyboard.press(key);
    }
    await becomes(() => address(page), { key: "address", search: "a", hidden: "address" });
    await page.keyboard.press("Escape");
    await becomes(() => address(page), { search: "a", hidden: "address" });
  },

  async "the address brings the view back, in the dark too"(page) {
    const ground = () =>
      page.evaluate(() => getComputedStyle(document.documentElement).colorScheme);
    assert.equal(await ground(), "light");
    for (const name of ["2-level type", "Share", "Previous sample", "Light or dark", "Count"]) {
      await press(page, name);
    }
    await drag(page, 0.2, 0.9);
    await shows(page, ".moments", /Reset zoom/);
    await page.mouse.move(0, 0);
    const look = async () => [
      await texts(page, "main [aria-pressed=true], .moments, .rows, .legend"),
      await page.locator(".stage canvas").evaluate((canvas) => canvas.toDataURL()),
    ];
    const before = await look();
    await page.reload();
    await becomes(look, before);
    assert.equal(await ground(), "dark");
  },
};
