// A daemon on tests/targets/depot.c, which takes a sample only when it is asked.
import { becomes } from "./reading.mjs";
import { built, scratch, serve, start } from "./support.mjs";

export async function watchDepot(name, options = ["--http", "0"], daemonEnvironment = {}) {
  const environment = { HEAPCENSUS_SOCKET: scratch(`${name}.socket`) };
  const target = start(built("tests/targets/depot"), [], environment);
  await target.next(/^ready$/);
  const folder = scratch(name);
  const words = [String(target.child.pid), "-o", folder, "-i", "off", "--max-pause", "10"];
  const daemon = await serve(["attach", ...words, ...options], daemonEnvironment);
  const tell = (line) => (target.child.stdin.write(`${line}\n`), target.next(/^done$/));
  const counted = (count) => becomes(async () => (await daemon.get("api/run")).sample_count, count);
  const sample = async (number) => {
    await fetch(daemon.at("api/census"), { method: "POST" });
    await counted(number);
  };
  await counted(1);
  return { target, daemon, folder, tell, counted, sample };
}
