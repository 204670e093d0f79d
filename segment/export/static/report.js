// Feeds the viewer with the pictures that the report holds, and ties the legend to it.

import { TwoDates } from "./two_dates.js";
import { Layer, Viewer } from "./viewer.js";

const LEAST_OUTLINE = 12; // Tiles narrower than this on the screen are outlined only if they are flagged.
const LEAST_NAMED_OUTLINE = 90;

const data = JSON.parse(document.querySelector("#data").textContent);
const viewChoice = document.querySelector("#view");
const marks = document.querySelector("#marks"); // only in a report of change
const viewer = new Viewer(document.querySelector(".viewer"), data.views[0].frame);

async function decoded(uri) {
  const image = new Image();
  image.src = uri;
  await image.decode();
  return image;
}

/** The class values in a picture whose grey levels they are. */
function greyLevels(image) {
  const context = new OffscreenCanvas(image.width, image.height).getContext("2d");
  context.drawImage(image, 0, 0);
  const { data: rgba } = context.getImageData(0, 0, image.width, image.height);
  return new Uint8Array(image.width * image.height).map((_, at) => rgba[4 * at]);
}

async function showView() {
  const view = data.views[viewChoice.selectedIndex];
  const { top, left, height, width } = view.frame;
  const labels = await decoded(view.labels);
  const box = { top, left, bottom: top + height, right: left + width };
  const layer = new (view.later ? TwoDates : Layer)(box, labels.width, labels.height);
  if (view.later) {
    layer.later = await decoded(view.later);
    layer.unchanged = view.unchanged;
    layer.isMarked = () => marks.checked;
    layer.isAlone = () => viewer.isolated !== null;
  }
  layer.labels = greyLevels(labels);
  layer.picture = view.picture && (await decoded(view.picture));
  viewer.layers = [layer];
  viewer.setFrame(view.frame);
  viewer.root.ariaBusy = "false";
  document.querySelector("#caption").textContent = view.caption;
}

function drawOutlines(context) {
  context.font = "13px system-ui, sans-serif";
  context.lineJoin = "round";
  for (const tile of data.views[viewChoice.selectedIndex].outlines) {
    const [left, top, right, bottom] = tile.box;
    const first = viewer.camera.toScreen(left, top);
    const last = viewer.camera.toScreen(right, bottom);
    const width = last.x - first.x;
    if (tile.flagged || width > LEAST_OUTLINE) {
      context.strokeStyle = tile.flagged ? "#ff8c00" : "#ffffff80";
      context.lineWidth = tile.flagged ? 3 : 1;
      context.strokeRect(first.x, first.y, width, last.y - first.y);
    }
    if (width > LEAST_NAMED_OUTLINE) {
      const place = [tile.name, first.x + 6, Math.min(first.y, last.y) + 17, width - 12];
      context.strokeStyle = "#000000c0";
      context.lineWidth = 3;
      context.strokeText(...place);
      context.fillStyle = "white";
      context.fillText(...place);
    }
  }
}

/** Dim the other classes in the legend and in the chart. */
function markIsolated() {
  for (const element of document.querySelectorAll("[data-class]")) {
    const isIsolated = Number(element.dataset.class) === viewer.isolated;
    element.classList.toggle("dim", viewer.isolated !== null && !isIsolated);
    element.querySelector("button")?.setAttribute("aria-pressed", isIsolated);
  }
}

for (const row of document.querySelectorAll("#legend li")) {
  row.addEventListener("click", () => viewer.toggleIsolation(Number(row.dataset.class)));
}
viewChoice.addEventListener("change", showView);
marks?.addEventListener("change", () => viewer.redraw());
viewer.addEventListener("isolate", markIsolated);
viewer.addEventListener("drawn", ({ detail }) => drawOutlines(detail));
viewer.setClasses(data.classes);
showView();
