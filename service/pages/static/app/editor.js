// The page on which a problem is written and solved.

import { card, choice, fault, fill, h } from "../views/dom.js";
import { pageHeading } from "../views/mapping.js";
import { list, save } from "./api.js";
import { action, filePicker } from "./controls.js";
import { attach, change, draft, missingAt, replace, sectionFiles, solve, starter, withFiles } from "./draft.js";

const PROBLEM_FILE = /\.(ya?ml|json)$/i;

export async function editorPage() {
  const [examples, hardware] = await Promise.all([fetch("examples.json").then((got) => got.json()), list("hardware")]);
  const problems = Object.entries(examples).filter(([name]) => PROBLEM_FILE.test(name));
  if (!draft.name) replace(...problems[0]);

  const [title, numbers, mark, message, attached] = [
    h("h2"),
    h("pre.numbers"),
    h("div.mark"),
    h("div.slot"),
    h("div.pills"),
  ];
  const area = h("textarea", {
    "aria-label": "The problem",
    spellcheck: "false",
    wrap: "off",
    oninput,
    onkeydown,
    onscroll,
  });
  const editor = h("div.editor", mark, numbers, area);
  const solveButton = action("button.primary", "Solve", () => solve().catch(showFault));

  function refresh() {
    if (area.value !== draft.text) area.value = draft.text;
    fill(title, draft.name);
    fill(
      numbers,
      area.value
        .split("\n")
        .map((_, index) => index + 1)
        .join("\n"),
    );
    fill(
      attached,
      withFiles().used.map((name) => h("span.badge", name)),
    );
    fill(message);
    mark.hidden = true;
  }

  function oninput() {
    change({ text: area.value, edited: true, mapping: null });
    refresh();
  }

  function onkeydown(event) {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) solveButton.click();
  }

  function onscroll() {
    editor.style.setProperty("--scrolled", `${area.scrollTop}px`);
  }

  function showFault({ message: text, line }) {
    const missing = line ? missingAt(line).join(" and ") : "";
    if (missing) text = `a browser cannot read ${missing} by itself. Choose it under Open files.`;
    fill(message, fault({ message: line && !text.startsWith("line ") ? `line ${line}, ${text}` : text }));
    if (!line) return;
    mark.hidden = false;
    mark.style.setProperty("--line", line);
    area.scrollTop = (line - 1) * mark.offsetHeight - area.clientHeight / 3;
  }

  async function load(name, text, files = []) {
    if (!replace(name, text)) return;
    area.scrollTop = 0;
    await attach(files).finally(refresh);
  }

  async function open(files) {
    const documents = files.filter(({ name }) => PROBLEM_FILE.test(name));
    const texts = await Promise.all(documents.map((file) => file.text()));
    const sections = [draft.text, ...texts].flatMap(sectionFiles);
    const problem = documents.find(({ name }) => !sections.includes(name));
    const others = files.filter((file) => file !== problem);
    await (problem ? load(problem.name, await problem.text(), others) : attach(others).finally(refresh));
  }

  function example([name, text]) {
    const needed = ([other]) => (PROBLEM_FILE.test(other) ? sectionFiles(text) : text).includes(other);
    const about = text.match(/^# (.*?)[:.]/)?.[1];
    const files = Object.entries(examples)
      .filter(needed)
      .map(([other, content]) => new File([content], other));
    return action("button.example", [h("strong", name), h("small", about)], () => load(name, text, files));
  }

  const devices = choice(
    "Hardware",
    hardware.map(({ name }) => [name, name]),
  );
  const start = action("button", "Start", async () => load(`${devices.value}.yaml`, await starter(devices.value)));
  const saveButton = action("button", "Save", () => {
    save(new Blob([draft.text]), draft.name);
    change({ edited: false });
  });
  refresh();
  return [
    pageHeading("Problem", null, "Describe the hardware and the networks, and fatbit finds the best mapping."),
    h(
      "div.workbench",
      card(
        "Start from",
        null,
        h("h3", "The catalogue"),
        h("div.row", devices, start),
        h("h3", "An example"),
        problems.map(example),
      ),
      h(
        "section.card",
        h("header", title, h("div.aside", attached, filePicker("Open files", open), saveButton, solveButton)),
        message,
        editor,
      ),
    ),
  ];
}
