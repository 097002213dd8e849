// The stored models, and the variants of one.

import { card, choice, fill, h, hint, table } from "../views/dom.js";
import { byId } from "../views/system.js";
import { pageHeading } from "../views/mapping.js";
import { variantsView } from "../views/variants.js";
import { counted, figure, short } from "../views/words.js";
import { download, get, list, poll, post } from "./api.js";
import { action, filePicker } from "./controls.js";
import { uploadAll } from "./draft.js";
import { jobCard } from "./jobs.js";

const label = ({ id, name }) => name || short(id);

export async function modelsPage() {
  const shelves = h("div.slot");
  async function refresh() {
    const [models, datasets] = await Promise.all([list("models"), list("datasets")]);
    const modelRow = ({ facts, ...model }) => [
      h("a", { href: `#models/${model.id}` }, label(model)),
      h("code", model.id),
      figure(facts.parameters),
      figure(facts.macs),
    ];
    const dataRow = (data) => [label(data), h("code", data.id), figure(data.train_samples), figure(data.test_samples)];
    const shelf = (title, headings, rows) => card(title, null, rows.length ? table(headings, rows) : hint("None yet."));
    fill(
      shelves,
      shelf("ONNX models", ["Name", "Id", "#Parameters", "#MACs"], models.map(modelRow)),
      shelf("Data sets", ["Name", "Id", "#Training samples", "#Test samples"], datasets.map(dataRow)),
    );
  }
  await refresh();
  const picker = filePicker("Upload models and data sets", (files) => uploadAll(files).finally(refresh));
  return [pageHeading("Models", null, "Open a model to make its low-bit variants and compare them.", picker), shelves];
}

export async function modelPage(id) {
  const [model, datasets] = await Promise.all([get(`models/${id}`), list("datasets").then(byId)]);
  const [progress, cards] = [h("div.slot"), h("div.slot")];
  const actions = (variant) =>
    action("button.link", "Download", () => download(`variants/${variant.id}/onnx`, `${variant.id}.onnx`));

  async function refresh() {
    const groups = Map.groupBy(await list("variants", { model: model.id }), ({ dataset }) => dataset);
    const title = (dataset) => `Variants on ${label(datasets.get(dataset) ?? { id: dataset })}`;
    fill(
      cards,
      [...groups].map(([dataset, variants]) => variantsView(title(dataset), variants, { actions })),
    );
  }

  async function make(bits) {
    const { job } = await post("variants", { model: model.id, dataset: data.value, bits });
    if (!job) return;
    const { element, look } = jobCard(job);
    fill(progress, element);
    const { status, error } = await poll(() => look().then((state) => state.finished_s && state)).finally(() =>
      fill(progress),
    );
    if (status !== "done") throw new Error(error ?? "The job was stopped.");
    await refresh();
  }

  const data = choice(
    "Data set",
    [...datasets.values()].map((each) => [each.id, label(each)]),
  );
  const widths = h("input", { "aria-label": "Bits", value: "2, 4, 8", size: 9 });
  const button = action("button.primary", "Make variants", async () => {
    for (const bits of widths.value.match(/[^\s,]+/g) ?? []) await make(bits);
  });
  const form = datasets.size
    ? ["On", data, "at", widths, "bits a weight", button]
    : "Upload a data set to make variants.";
  const size = `${counted(model.facts.parameters, "parameter")}, ${counted(model.facts.macs, "MAC")} a sample.`;
  await refresh();
  return [pageHeading(label(model), null, size, form), progress, cards];
}
