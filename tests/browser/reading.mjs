// Reading the page as a user does: its texts, and the colours on its canvas.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { eventually } from "./support.mjs";

export const CHART = ".stage .timeline";

export async function press(page, name) {
  const button = page.getByRole("button", { name, exact: true }).first();
  await clickOn(page, button);
}

/** A real click, without the frames that Playwright's own waits for. */
export async function clickOn(page, locator) {
  const [x, y] = await eventually(() =>
    locator.evaluate((element) => {
      element.scrollIntoView({ block: "nearest" });
      const { x, y, width, height } = element.getBoundingClientRect();
      const middle = [x + width / 2, y + height / 2];
      if (!element.contains(document.elementFromPoint(...middle))) throw new Error("covered");
      return middle;
    }),
  );
  await page.mouse.click(x, y);
}

export function texts(page, selector) {
  return page.evaluate(
    (selector) => [...document.querySelectorAll(selector)].map((element) => element.textContent),
    selector,
  );
}

export function shows(page, selector, pattern) {
  return eventually(async () => assert.match((await texts(page, selector)).join("\n"), pattern));
}

export function becomes(read, expected) {
  return eventually(async () => assert.deepEqual(await read(), expected));
}

/** The table's rows in sight, by key: the exact numbers, which are in the cells' titles. */
export async function table(page) {
  const rows = await page.evaluate(() =>
    [...document.querySelectorAll(".rows .row")].map((row) => {
      const cells = [...row.querySelectorAll("[role=gridcell][title]")].map((cell) => [
        cell.classList[0].replace("column-", ""),
        cell.textContent === "–" ? null : Number(cell.title.replaceAll(",", "")),
      ]);
      return [row.querySelector(".key").textContent, Object.fromEntries(cells)];
    }),
  );
  return new Map(rows);
}

export const tableKeys = (page) => texts(page, ".rows .key");
export const legendKeys = (page) => texts(page, ".legend .key");
export const address = (page) =>
  page.evaluate(() => Object.fromEntries(new URLSearchParams(location.hash.slice(1))));

/** The point of the chart at these shares of its width and, from the bottom, its height. */
export function point(page, across, up) {
  return page.evaluate(
    ([selector, across, up]) => {
      const box = document.querySelector(selector).getBoundingClientRect();
      return [box.left + box.width * across, box.bottom - box.height * up];
    },
    [CHART, across, up],
  );
}

export async function drag(page, from, to) {
  await page.mouse.move(...(await point(page, from, 0.5)));
  await page.mouse.down();
  await page.mouse.move(...(await point(page, to, 0.5)));
  await page.mouse.up();
}

export function colourOf(page, key) {
  return page.evaluate((key) => {
    const entry = [...document.querySelectorAll(".entry")].find((e) => e.textContent === key);
    return getComputedStyle(entry.querySelector(".swatch")).color;
  }, key);
}

/** What share of a column of the chart has this colour, and how high the middle of that is. */
export function painted(page, colour, across) {
  return page.evaluate(
    ([selector, colour, across]) => {
      const area = document.querySelector(selector).getBoundingClientRect();
      const canvas = document.querySelector(".stage canvas");
      const { left, top } = canvas.getBoundingClientRect();
      const x = area.left - left + (area.width - 1) * across;
      const { data } = canvas.getContext("2d").getImageData(x, area.top - top, 1, area.height);
      const rows = data.length / 4;
      const heights = [];
      for (let y = 0; y < rows; y++) {
        const pixel = `rgb(${data.slice(y * 4, y * 4 + 3).join(", ")})`;
        if (pixel === colour) heights.push(1 - y / rows);
      }
      return { share: heights.length / rows, middle: heights[heights.length >> 1] };
    },
    [CHART, colour, across],
  );
}

/** Where a key's band is, this far across the chart. */
export async function pointOn(page, key, across) {
  const { middle } = await painted(page, await colourOf(page, key), across);
  return point(page, across, middle);
}

export function near(actual, expected, tolerance) {
  assert.ok(Math.abs(actual - expected) <= tolerance, `${actual} is not near ${expected}`);
}

/** RFC 4180, as rows of objects. */
export function parseCsv(text) {
  const rows = [[]];
  for (const [, cell, end] of text.matchAll(/("(?:[^"]+|"")*"|[^,\n]*)(,|\n)/gy)) {
    rows.at(-1).push(cell.startsWith('"') ? cell.slice(1, -1).replaceAll('""', '"') : cell);
    if (end === "\n") rows.push([]);
  }
  const [header, ...body] = rows.slice(0, -1);
  return body.map((cells) => Object.fromEntries(header.map((name, i) => [name, cells[i]])));
}

export const rowsOf = (folder, file) => parseCsv(readFileSync(`${folder}/${file}`, "utf8"));

/** The cells of a small table of figures, row by row. */
export async function cellsOf(page, label) {
  const rows = page.getByRole("region", { name: label }).locator("tbody tr");
  await rows.first().waitFor();
  return rows.evaluateAll((all) =>
    all.map((row) => [...row.cells].map((cell) => cell.textContent)),
  );
}

/** A number of bytes with three digits, as the page should write it. */
export function size(bytes) {
  const power = [1, 2, 3].filter((power) => bytes >= 1023.5 * 1024 ** (power - 1)).length;
  const value = bytes / 1024 ** power;
  const digits = power === 0 || value >= 999.5 ? value.toFixed(0) : value.toPrecision(3);
  return `${digits} ${["B", "KiB", "MiB", "GiB"][power]}`;
}

export async function download(page) {
  const [file] = await Promise.all([page.waitForEvent("download"), press(page, "Download CSV")]);
  return parseCsv(Buffer.concat(await (await file.createReadStream()).toArray()).toString());
}
