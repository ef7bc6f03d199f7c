// The live picture, its plates and their verdicts. lane.js draws the zone on it.

import { ask, repeat } from "./ask.js";
import "./lane.js";
import { onScreen, outline, overlay, shape } from "./shapes.js";

const PICTURE_MS = 125;

const element = (id) => document.getElementById(id);
const isOn = (id) => element(id).getAttribute("aria-pressed") === "true";

let plates = [];
let judgedAt = null;

function drawPlates() {
  const width = overlay.getBoundingClientRect().width;
  element("plates").replaceChildren(
    ...plates.flatMap((plate) => {
      const corners = onScreen(plate.corners);
      const [xs, ys] = [0, 1].map((axis) => corners.map((corner) => corner[axis]));
      const x = Math.min(Math.max((Math.min(...xs) + Math.max(...xs)) / 2, 64), width - 64);
      const y = Math.min(...ys) > 28 ? Math.min(...ys) - 8 : Math.max(...ys) + 20;
      const reading = plate.text ? `${plate.text} ${Math.floor(100 * plate.confidence)}%` : "";
      return [outline(plate.corners, plate.judged ? "found judged" : "found"), shape("text", { x, y }, reading)];
    }),
  );
}

/** The last plate's verdicts stay up, since a passing car is gone before they can be read. */
function showVerdicts({ verdicts = [], closeup }) {
  if (verdicts.length) {
    judgedAt = performance.now();
    const text = plates.find((plate) => plate.judged).text;
    Object.assign(element("reading"), { textContent: text, hidden: !text });
    Object.assign(element("closeup"), { src: closeup, hidden: false });
    element("no-plate").hidden = true;
    element("plate-title").className = "unseen";
    element("verdicts").replaceChildren(
      ...verdicts.map(({ name, tone, value, advice }) => {
        const row = element("verdict").content.firstElementChild.cloneNode(true);
        row.className = tone;
        [name, value, advice].forEach((words, place) => (row.children[place].textContent = words));
        return row;
      }),
    );
  }
  if (judgedAt !== null) {
    const seconds = Math.round((performance.now() - judgedAt) / 1000);
    element("seen").textContent = seconds ? `seen ${seconds} s ago` : "in view";
  }
}

async function showLatest() {
  if (isOn("freeze")) return;
  const view = await ask(element("viewer").dataset.live)
    .then((response) => response.json())
    .catch((error) => ({ trouble: error.message }));
  if (isOn("freeze")) return;
  Object.assign(element("trouble"), { textContent: view.trouble ?? "", hidden: !view.trouble });
  if (view.picture) {
    element("stage").style.setProperty("--shape", view.size[0] / view.size[1]);
    element("picture").src = view.picture;
    await element("picture").decode();
  }
  plates = view.plates ?? [];
  drawPlates();
  showVerdicts(view);
}

for (const id of ["brighten", "freeze"]) {
  element(id).addEventListener("click", () => {
    element(id).setAttribute("aria-pressed", !isOn(id));
    element("stage").classList.toggle(id, isOn(id));
    if (isOn("freeze") && judgedAt !== null) element("seen").textContent = "frozen";
  });
}
new ResizeObserver(drawPlates).observe(element("stage"));
repeat(PICTURE_MS, showLatest);
