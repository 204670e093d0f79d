// Colours the class maps, and works the sliders and the legend.

const CHANNELS = 4; // red, green, blue and alpha
const TRANSPARENT = [0, 0, 0, 0];

/** The RGBA bytes of each class value, from 0 for nodata. */
const palette = JSON.parse(document.getElementById("palette").textContent);

/** The maps whose labels have been decoded. */
const maps = [];

/** The value of the class that is shown alone, or null when all are shown. */
let isolated = null;

/** A canvas that shows labels in the colours of their classes. */
class ClassMap {
  /** `picture` is a loaded image whose grey levels are class values. */
  constructor(canvas, picture) {
    const { width, height } = picture;
    canvas.width = width;
    canvas.height = height;
    this.context = canvas.getContext("2d");
    this.context.drawImage(picture, 0, 0);
    this.labels = this.context.getImageData(0, 0, width, height).data;
    this.shown = this.context.createImageData(width, height);
  }

  /** Draw each pixel in the colour of its class. */
  paint(colours) {
    const pixels = new Uint32Array(this.shown.data.buffer);
    for (let pixel = 0; pixel < pixels.length; pixel++) {
      const value = this.labels[CHANNELS * pixel];
      pixels[pixel] = colours[value];
    }
    this.context.putImageData(this.shown, 0, 0);
  }
}

function isShown(value) {
  return isolated === null || value === isolated;
}

/** The colour of each class value as one 32-bit number, so that a pixel takes one assignment. */
function shownColours() {
  const bytes = palette.flatMap((rgba, value) => (isShown(value) ? rgba : TRANSPARENT));
  return new Uint32Array(new Uint8Array(bytes).buffer);
}

/** Decode the labels that a canvas holds, and paint them. */
function loadMap(canvas) {
  const picture = new Image();
  picture.addEventListener("load", () => {
    const map = new ClassMap(canvas, picture);
    map.paint(shownColours());
    maps.push(map);
    canvas.dataset.ready = "yes";
  });
  picture.src = canvas.dataset.labels;
}

/** Show one class alone, in the maps, the legend and the chart. If it is alone already, show all. */
function toggleIsolation(value) {
  isolated = value === isolated ? null : value;

  for (const element of document.querySelectorAll("[data-class]")) {
    const own = Number(element.dataset.class);
    element.classList.toggle("dim", !isShown(own));
    element.querySelector("button")?.setAttribute("aria-pressed", own === isolated);
  }
  const colours = shownColours();
  for (const map of maps) {
    map.paint(colours);
  }
}

/** Make a slider set the CSS variable of the same name, as a percentage. */
function connectSlider(name) {
  const slider = document.getElementById(name);
  const views = document.getElementById("views");
  slider.addEventListener("input", () => {
    views.style.setProperty(`--${name}`, `${slider.value}%`);
  });
}

for (const canvas of document.querySelectorAll("canvas")) {
  loadMap(canvas);
}
for (const row of document.querySelectorAll("#legend tbody tr")) {
  row.addEventListener("click", () => toggleIsolation(Number(row.dataset.class)));
}
connectSlider("swipe");
connectSlider("opacity");
