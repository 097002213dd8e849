// Buttons whose work may take a while, or fail.

import { fault, h } from "../views/dom.js";

/** Does the work with the control disabled. An error is shown at the top of the page. */
async function attempt(control, work) {
  document.querySelector("main > .fault")?.remove();
  control.disabled = true;
  try {
    await work();
  } catch (error) {
    if (error.name !== "AbortError") document.querySelector("main").prepend(fault(error));
  } finally {
    control.disabled = false;
  }
}

export function action(selector, text, work) {
  const button = h(selector, { onclick: () => attempt(button, work) }, text);
  return button;
}

export function filePicker(text, work) {
  async function onchange() {
    await attempt(button, () => work([...input.files]));
    input.value = "";
  }
  const input = h("input", { type: "file", multiple: true, hidden: true, onchange });
  const button = h("button", { onclick: () => input.click() }, text);
  return [button, input];
}
