// Drawing over the picture. Points are fractions of it, and sizes are the screen's pixels.

export const overlay = document.getElementById("overlay");

export function shape(name, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.textContent = text;
  return element;
}

export function onScreen(points) {
  const { width, height } = overlay.getBoundingClientRect();
  return points.map(([x, y]) => [x * width, y * height]);
}

export function outline(points, className) {
  return shape("polygon", { points: onScreen(points).join(" "), class: className });
}

export function arrow(points) {
  const [[x0, y0], [x1, y1]] = onScreen(points);
  const angle = Math.atan2(y1 - y0, x1 - x0);
  const barb = (turn) => `${x1 - 16 * Math.cos(angle + turn)} ${y1 - 16 * Math.sin(angle + turn)}`;
  return shape("path", { d: `M${x0} ${y0}L${x1} ${y1}M${barb(0.5)}L${x1} ${y1}L${barb(-0.5)}`, class: "arrow" });
}
