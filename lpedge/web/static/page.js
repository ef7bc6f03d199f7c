// What every page does. All but Aim and setting the clock also work without it.

import { ask, repeat } from "./ask.js";

const REFRESH_MS = 2000;
const STILL_AFTER_TOUCH_MS = 1500;

const served = new WeakMap(); // each refreshed element's markup, as the server last gave it
let touchedAt = -Infinity;

/** Brings a region's children up to date, leaving alone those that have not changed. */
function update(region, fresh) {
  const current = new Map([...region.children].map((child) => [child.id, child]));
  const wanted = [...fresh.children].map((child) => {
    const old = current.get(child.id);
    if (old && served.get(old) === child.outerHTML) return old;
    served.set(child, child.outerHTML);
    for (const opened of old?.querySelectorAll("details[open]") ?? []) {
      child.querySelector(`#${opened.id}`)?.setAttribute("open", "");
    }
    return child;
  });
  for (const child of current.values()) if (!wanted.includes(child)) child.remove();
  wanted.forEach((child, place) => {
    if (region.children[place] !== child) region.insertBefore(child, region.children[place] ?? null);
  });
}

/** An old "Armed" must never stand for the present. */
function showUnknown(why) {
  const state = document.getElementById("gate-state");
  served.delete(state);
  state.className = "bad";
  state.querySelector("strong").textContent = "State unknown";
  state.querySelector("span").textContent = why;
}

async function refresh(region) {
  try {
    const markup = await (await ask(region.dataset.refresh)).text();
    // A row that moved under a finger would allow the wrong plate.
    const inUse = performance.now() - touchedAt < STILL_AFTER_TOUCH_MS;
    if (region.id === "gate" || !inUse) {
      update(region, new DOMParser().parseFromString(markup, "text/html").getElementById(region.id));
    }
  } catch (error) {
    if (region.id === "gate") showUnknown(error.message);
  }
}

for (const region of document.querySelectorAll("[data-refresh]")) {
  for (const child of region.children) served.set(child, child.outerHTML);
  setTimeout(() => repeat(REFRESH_MS, () => refresh(region)), REFRESH_MS);
}
for (const type of ["pointerdown", "pointermove"]) {
  document.addEventListener(type, () => (touchedAt = performance.now()));
}
document.addEventListener("lane-changed", () => refresh(document.getElementById("gate")));

document.addEventListener("click", (event) => {
  const snapshot = event.target.closest("a.snapshot");
  const example = event.target.closest("[data-fills]");
  if (snapshot) {
    event.preventDefault();
    const dialog = document.getElementById("enlarged");
    dialog.querySelector("img").src = snapshot.href;
    dialog.showModal();
  } else if (example) {
    document.getElementById(example.dataset.fills).value = example.textContent;
  }
});

document.addEventListener("change", ({ target }) => {
  if (target.matches(".search select")) target.form.requestSubmit();
  if (target.dataset.most) {
    const tooLarge = target.files[0]?.size > Number(target.dataset.most);
    target.setCustomValidity(tooLarge ? `That file is larger than ${target.dataset.most / 2 ** 20} MB.` : "");
  }
  // A preview holds only for the choices it was made with.
  document.getElementById(target.form?.dataset.outdates)?.querySelector("button").setAttribute("disabled", "");
});

document.addEventListener("submit", ({ target }) => {
  for (const field of target.querySelectorAll("[data-now]")) field.value = Date.now() / 1000;
});
