// Drawing the zone and the direction of approach, by finger or mouse. The service checks what is drawn.

import { ask, repeat } from "./ask.js";
import { arrow, onScreen, outline, overlay, shape } from "./shapes.js";

const LANE_MS = 3000;
const REACH_PX = 24; // of a finger, for picking up a corner
const SNAP_PX = 12; // to the picture's edge, which a finger cannot quite reach
const WHOLE = [[0, 0], [1, 0], [1, 1], [0, 1]];
const ARROWS = {
  left: [[0.7, 0.5], [0.3, 0.5]],
  right: [[0.3, 0.5], [0.7, 0.5]],
  up: [[0.5, 0.75], [0.5, 0.25]],
  down: [[0.5, 0.25], [0.5, 0.75]],
};

const element = (id) => document.getElementById(id);
const { lane: url, token } = element("viewer").dataset;

let inForce = { zone: null, approach: "front" };
let saves = 0;
let editing = null; // "zone" or "approach"
let draft = null; // its value so far
let earlier = []; // drafts, for undoing
let held = null; // the index of the point under the finger

const cornersOf = (zone) => (zone === "all" ? WHOLE : (zone ?? []));
const nameOf = (approach) => (Array.isArray(approach) ? "arrow" : approach);

function draw() {
  const { zone, approach } = editing ? { ...inForce, [editing]: draft } : inForce;
  const corners = cornersOf(zone);
  const ends = Array.isArray(approach) ? approach : ARROWS[approach];
  const handles = editing === "zone" ? onScreen(corners) : [];
  element("drawing").replaceChildren(
    outline(corners, "zone"),
    ...(ends?.length ? [arrow(ends)] : []),
    ...handles.map(([cx, cy]) => shape("circle", { cx, cy, r: 9, class: "handle" })),
  );
  if (editing === "approach") element("approach").value = nameOf(draft);
  element("undo").disabled = !earlier.length;
  element("save").disabled = editing === "zone" ? corners.length < 3 : !draft?.length;
}

function adopt(lane) {
  inForce = lane;
  const way = element("approach").querySelector(`[value=${nameOf(lane.approach)}]`).textContent;
  const where = lane.zone === "all" ? "The zone is the whole picture." : "The zone is outlined in blue.";
  element("lane-summary").textContent =
    `${lane.zone ? where : "Nothing opens until you draw the zone."} Arriving vehicles ${way}.`;
  element("draw-zone").textContent = lane.zone ? "Edit zone" : "Draw zone";
  element("draw-zone").classList.toggle("primary", !lane.zone);
  element("draw-zone").disabled = element("draw-approach").disabled = false;
  draw();
}

function edit(what) {
  editing = what;
  earlier = [];
  draft = what === "zone" && !Array.isArray(inForce.zone) ? [] : (inForce[what] ?? null);
  element("viewer").classList.toggle("editing", Boolean(what));
  element("editor").hidden = !what;
  element("lane-mistake").hidden = true;
  element("save").textContent = what === "approach" ? "Save direction" : inForce.zone ? "Save zone" : "Save zone and arm";
  for (const part of document.querySelectorAll("[data-for]")) part.hidden = part.dataset.for !== what;
  draw();
}

function change(value) {
  earlier.push(draft);
  draft = value;
  element("lane-mistake").hidden = true;
  draw();
}

async function save() {
  try {
    const headers = { "Content-Type": "application/json", "X-Form-Token": token };
    const response = await ask(url, { method: "POST", headers, body: JSON.stringify({ [editing]: draft }) });
    saves += 1;
    adopt(await response.json());
    element("lane-summary").prepend("Saved, and in force. ");
    edit(null);
    document.dispatchEvent(new Event("lane-changed"));
  } catch (error) {
    Object.assign(element("lane-mistake"), { textContent: error.message, hidden: false });
  }
}

function pointOf(event) {
  const { left, top, width, height } = overlay.getBoundingClientRect();
  const fraction = (offset, size) =>
    offset < SNAP_PX ? 0 : offset > size - SNAP_PX ? 1 : Number((offset / size).toFixed(4));
  return [fraction(event.clientX - left, width), fraction(event.clientY - top, height)];
}

overlay.addEventListener("pointerdown", (event) => {
  if (!editing || !event.isPrimary) return;
  overlay.setPointerCapture(event.pointerId);
  const point = pointOf(event);
  if (editing === "approach") {
    held = 1;
    change([point, point]);
    return;
  }
  const corners = cornersOf(draft);
  const [[x, y], ...others] = onScreen([point, ...corners]);
  const distances = others.map(([otherX, otherY]) => Math.hypot(otherX - x, otherY - y));
  const nearest = Math.min(...distances);
  held = nearest < REACH_PX ? distances.indexOf(nearest) : corners.length;
  change(held < corners.length ? [...corners] : [...corners, point]);
});
overlay.addEventListener("pointermove", (event) => {
  if (held === null || !event.isPrimary) return;
  draft[held] = pointOf(event);
  draw();
});
// Chromium takes a quick drag for a fling, and would spend the next tap, on Save, stopping it.
overlay.addEventListener("touchstart", (event) => editing && event.preventDefault(), { passive: false });
overlay.addEventListener("lostpointercapture", () => (held = null));

const actions = {
  "draw-zone": () => edit("zone"),
  "draw-approach": () => edit("approach"),
  undo: () => {
    draft = earlier.pop();
    draw();
  },
  clear: () => change([]),
  whole: () => change("all"),
  save,
  cancel: () => edit(null),
};
for (const [id, action] of Object.entries(actions)) element(id).addEventListener("click", action);
element("approach").addEventListener("change", ({ target }) => change(target.value === "arrow" ? [] : target.value));

new ResizeObserver(draw).observe(element("stage"));
repeat(LANE_MS, async () => {
  const before = saves;
  const lane = await (await ask(url)).json();
  if (saves === before) adopt(lane); // otherwise the answer may be older than the save
});
