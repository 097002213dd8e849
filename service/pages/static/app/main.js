// The entry of the dashboard: the address names the page, as `#mappings` or `#mappings/ID`.

import { fault, fill } from "../views/dom.js";
import { leavePage } from "./api.js";
import { editorPage } from "./editor.js";
import { jobsPage } from "./jobs.js";
import { answerPage, mappingsPage } from "./mappings.js";
import { modelPage, modelsPage } from "./models.js";

const PAGES = { problem: editorPage, mappings: mappingsPage, models: modelsPage, jobs: jobsPage };
const PAGES_OF_ONE = { mappings: answerPage, models: modelPage };

async function navigate() {
  leavePage();
  scrollTo(0, 0);
  const address = location.hash;
  const [, section = "problem", id] = address.match(/^#(mappings|models|jobs)(?:\/(\w+))?$/) ?? [];
  const show = (...content) => location.hash === address && fill(document.querySelector("main"), content);
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${section}` ? "page" : null;
  try {
    show(await ((id && PAGES_OF_ONE[section]) || PAGES[section])(id, show));
  } catch (error) {
    if (error.name !== "AbortError") show(fault(error));
  }
}

addEventListener("hashchange", navigate);
navigate();
