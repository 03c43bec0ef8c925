// Bundles the page into one HTML text and writes it as C: `node bundle.js OUTPUT.c`.
import { createHash } from "node:crypto";
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));

function bundle(entry) {
  const options = { bundle: true, minify: true, write: false, target: "es2022" };
  return buildSync({ ...options, entryPoints: [here(entry)] }).outputFiles[0].text;
}

function asC(name, text) {
  const lines = Buffer.from(text)
    .toString("latin1")
    .match(/[^]{1,80}/g);
  const octal = (byte) => "\\" + byte.charCodeAt(0).toString(8).padStart(3, "0");
  const literals = lines.map((line) => `"${line.replace(/[^ -~]|["\\?]/g, octal)}"`);
  return `const char ${name}[] =\n${literals.join("\n")};\n`;
}

const script = bundle("src/main.ts");
const licence = readFileSync(here("node_modules/uplot/LICENSE"), "utf8");
const parts = {
  style: `<style>${bundle("src/style.css")}</style>`,
  script: `<script>${script}</script>`,
  hash: createHash("sha256").update(script).digest("base64"),
  licence: `<!--\nThis page includes uPlot.\n\n${licence}\n-->`,
};
const [head, tail] = readFileSync(here("src/index.html"), "utf8")
  .split("{{data}}")
  .map((half) => half.replace(/{{(\w+)}}/g, (_, name) => parts[name]));

const output = process.argv[2];
const banner = "/* Generated from web/src/ by web/bundle.js. */\n";
writeFileSync(`${output}.new`, banner + asC("page_head", head) + asC("page_tail", tail));
renameSync(`${output}.new`, output);
