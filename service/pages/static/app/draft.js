// The problem in the editor, which this browser keeps: its name, its text, and the files that the text names.

import { get, send, upload } from "./api.js";

// A key that names files with its value, and the paths in such an entry, quoted or not.
const NAMED_FILE = /\b(?:model|dataset|timings)"?: *(?:"[^"\n]+"|'[^'\n]+'|\[[^\]\n]+\]|[^\n,}#]+)/g;
const NAMED_SECTION = /\b(?:hardware|application)(?<!#.*)"?: *["']?[^\n#{}[\],"']+\.(?:ya?ml|json)\b["']?/gi;
const PATH = /(?<=[:,[] *)(?:"([^"]+)"|'([^']+)'|[^\s,[\]](?:[^,\]]*[^\s,\]])?)/g;

const MOST_CHARACTERS_KEPT = 2e6; // Browsers store about 5 MB. A longer problem lasts until the page is reloaded.

/** `files` has, by name, what stands for each over HTTP. `mapping` is the id that the text was last solved as. */
export const draft = JSON.parse(localStorage.getItem("draft")) ?? { name: "", text: "", files: {}, edited: false };

export function change(changes) {
  const text = JSON.stringify(Object.assign(draft, changes));
  if (text.length > MOST_CHARACTERS_KEPT) localStorage.removeItem("draft");
  else localStorage.setItem("draft", text);
}

/** Says whether it did: the user may keep what they typed instead. */
export function replace(name, text, mapping = null) {
  if (draft.edited && !confirm(`Discard your changes to ${draft.name}?`)) return false;
  change({ name, text, mapping, files: {}, edited: false });
  return true;
}

export const nameOf = (mapping) => localStorage.getItem(`name ${mapping}`) ?? `Mapping ${mapping.slice(0, 8)}`;

/** Goes to a mapping's page, and knows it by that name from now on. */
export function visit(mapping, name) {
  localStorage.setItem(`name ${mapping}`, name);
  location.hash = `mappings/${mapping}`;
}

/** Uploads models and data sets, and gives their records. A model's `.onnx.data` goes with it. */
export async function uploadAll(files) {
  const stored = [];
  for (const file of files.filter(({ name }) => !name.endsWith(".data"))) {
    const data = files.find(({ name }) => name === `${file.name}.data`);
    stored.push(await upload(/\.onnx$/i.test(file.name) ? "models" : "datasets", { file, data }));
  }
  return stored;
}

/** The names of the files in those entries of a text. */
function namedIn(text, entries) {
  const paths = [...text.matchAll(entries)].flatMap(([entry]) => [...entry.matchAll(PATH)]);
  return paths.map(([token, doubled, single]) => fileName(doubled ?? single ?? token));
}

export const sectionFiles = (text) => namedIn(text, NAMED_SECTION);

/** The text says what each file is: a section of the problem, a sheet of timings, or else a model or a data set. */
export async function attach(files) {
  const among = (names) => files.filter(({ name }) => names.includes(name));
  const timings = (draft.text.match(NAMED_FILE) ?? []).filter((entry) => entry.startsWith("timings")).join("\n");
  const [sections, sheets] = [among(sectionFiles(draft.text)), among(namedIn(timings, NAMED_FILE))];
  const rest = files.filter((file) => !sections.includes(file) && !sheets.includes(file));
  const stored = await uploadAll(rest);
  const added = rest.filter(({ name }) => !name.endsWith(".data")).map(({ name }, index) => [name, stored[index].id]);
  for (const file of sections) added.push([file.name, await upload("documents", { file })]);
  for (const file of sheets) added.push([file.name, await upload("timings", { file })]);
  change({ files: { ...draft.files, ...Object.fromEntries(added) } });
}

/** The text as the service takes it, line for line, and the paths in it that attached files stand for. */
export function withFiles() {
  const used = new Set();
  const filled = (entry) =>
    entry.replace(PATH, (token, doubled, single) => {
      const path = doubled ?? single ?? token;
      if (!Object.hasOwn(draft.files, fileName(path))) return token;
      used.add(path);
      // A file may hold a section alone, or a whole problem.
      const [content, [key]] = [draft.files[fileName(path)], entry.match(/\w+/)];
      return JSON.stringify(content?.[key] ?? content);
    });
  return { text: draft.text.replace(NAMED_SECTION, filled).replace(NAMED_FILE, filled), used: [...used] };
}

/** The files that a line names and that have not been opened. An id has no dot. */
export function missingAt(line) {
  const text = withFiles().text.split("\n")[line - 1] ?? "";
  return [...sectionFiles(text), ...namedIn(text, NAMED_FILE)].filter((name) => /^[^{"]+\.\w+$/.test(name));
}

const fileName = (path) => path.split("/").at(-1);

export async function solve() {
  const { text, used } = withFiles();
  const alike = [...Map.groupBy(used, fileName).values()].find((paths) => paths.length > 1);
  if (alike) throw new Error(`${alike.join(" and ")} have one file name, and a browser tells no more. Rename one.`);
  const type = draft.name.endsWith(".json") ? "application/json" : "application/yaml";
  const { id } = await send("mappings?wait=false", text, type);
  change({ mapping: id });
  visit(id, draft.name);
}

/** A problem to start from, on hardware from the catalogue or the store. */
export async function starter(hardware) {
  const { processors } = await get(`hardware/${encodeURIComponent(hardware)}`);
  const precisions = new Set(processors.flatMap((processor) => Object.keys(processor.precisions)));
  return `# Processors: ${processors.map(({ id }) => id).join(", ")}
hardware: ${JSON.stringify(hardware)}
application:
  sensors:
    - {id: camera, at: ${JSON.stringify(processors[0].id)}, rate_hz: 1, output_bytes: 150528}
  networks:
    - id: classifier
      inputs: [camera]
      # For a model of your own, open its files and write instead: model: mine.onnx, and dataset: mine.npz
      variants:
        - {id: small, precision: ${precisions.has("int8") ? "int8" : [...precisions][0]}, macs: 1.0e7, parameters: 1.0e5}
`;
}
