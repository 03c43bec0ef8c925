// `node timing.mjs FILE|wide`: prints how many ms a page takes to open, zoom, sort and search, each
// until the frame that shows the result. "wide" is a page with 100,000 keys.
import { pathToFileURL } from "node:url";
import { Folder } from "./folder.mjs";
import { drag, press } from "./reading.mjs";
import { finish, launch, pageOf } from "./support.mjs";

function wideRun() {
  const folder = new Folder("wide");
  const row = (i, scale) => [`shop::Item${(i * 7919) % 100_003}`, scale * (1e5 - i), 1 + (i % 97)];
  for (const scale of [8, 16, 24]) {
    folder.add({ rows: Array.from({ length: 100_000 }, (_, i) => row(i, scale)) });
  }
  return pageOf(folder.finish());
}

/** Runs in the page. Every render ends by setting the body's data-sample. */
function installStopwatch() {
  let start = 0;
  const lap = () => (window.lap = new Promise((resolve) => (window.endLap = resolve)));
  lap();
  for (const name of ["pointerup", "input"]) {
    addEventListener(name, (event) => ((start = event.timeStamp), lap()), true);
  }
  new MutationObserver(() => {
    requestAnimationFrame(() => setTimeout(() => window.endLap(performance.now() - start)));
  }).observe(document, { subtree: true, attributeFilter: ["data-sample"] });
}

const url = process.argv[2] === "wide" ? wideRun() : pathToFileURL(process.argv[2]).href;
const browser = await launch();
for (let round = 0; round < Number(process.env.ROUNDS ?? 5); round++) {
  const page = await browser.newPage({ viewport: { width: 1440, height: 1000 } });
  await page.addInitScript(installStopwatch);
  for (const [name, act] of Object.entries({
    open: () => page.goto(url),
    zoom: () => drag(page, 0.1, 0.9),
    sort: () => press(page, "Key"),
    search: () => page.getByRole("searchbox").fill("item1"),
  })) {
    await act();
    console.log(name, await page.evaluate(() => window.lap));
    // As a person would, so that no action is charged for what the browser still does of the last.
    await page.waitForTimeout(500);
  }
  await page.context().close();
}
await finish();
