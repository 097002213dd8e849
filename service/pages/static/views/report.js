// The entry of a report: the page of an answer, fed from what the file itself holds.

import { fill } from "./dom.js";
import { mappingPage } from "./mapping.js";
import { sameCase } from "./words.js";

const packed = Uint8Array.from(atob(document.getElementById("content").textContent), (byte) => byte.charCodeAt(0));
const unpacked = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
const { fallbacks, resilience, frontier, ...known } = await new Response(unpacked).json();

async function fallback(wanted) {
  const stored = fallbacks.find((each) => sameCase(each, wanted));
  if (stored) return stored;
  throw new Error("This case was not prepared, so the mapping itself is shown. Solve it with fatbit map --down.");
}

document.title = `${known.title} · fatbit`;
fill(
  document.querySelector("main"),
  mappingPage({ ...known, fallback, resilience: async () => resilience, frontier: frontier && { stored: frontier } }),
);
