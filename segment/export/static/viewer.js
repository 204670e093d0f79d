// The map that the report and the editor share. Its markup is in viewer.html.

import { Camera, placeInWords } from "./camera.js";

const CLICK_SLACK = 5; // A pointer that moves no further has clicked, not dragged.
const PEEPHOLE_SHARE = 0.28; // of the map's shorter side, each way from its pixel
const KEY_PAN = 80;
const FINE_KEY_PAN = 8; // with Shift
const WHEEL_DOUBLING = 300;
const WHEEL_LINE = 33;
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const ZOOM_KEYS = { "+": 2, "=": 2, "-": 0.5 };

/** A rectangle of the scene at some resolution: its picture, its labels, or both. */
export class Layer {
  picture = null;
  labels = null; // the class value of each pixel, with 0 for nodata
  #painted = null;

  /** `box` has the top, bottom, left and right of the part of the scene that the pixels cover. */
  constructor(box, width, height) {
    this.box = box;
    this.width = width;
    this.height = height;
  }

  /** The value at a pixel of the scene, or undefined if the layer does not know it. */
  valueAt({ column, row }) {
    const { top, bottom, left, right } = this.box;
    if (!this.labels || column < left || column >= right || row < top || row >= bottom) {
      return undefined;
    }
    const across = Math.floor(((column + 0.5 - left) / (right - left)) * this.width);
    const down = Math.floor(((row + 0.5 - top) / (bottom - top)) * this.height);
    return this.labels[down * this.width + across];
  }

  /** The labels as a picture, by a palette of packed colours. */
  classes(palette) {
    const { labels } = this;
    if (labels && (this.#painted?.labels !== labels || this.#painted.palette !== palette)) {
      const image = new ImageData(this.width, this.height);
      const colors = new Uint32Array(image.data.buffer);
      for (let at = 0; at < labels.length; at++) {
        colors[at] = palette[labels[at]];
      }
      this.#painted = { labels, palette, canvas: canvasOf(image) };
    }
    return labels && this.#painted.canvas;
  }
}

export function canvasOf(image) {
  const canvas = document.createElement("canvas");
  canvas.width = image.width;
  canvas.height = image.height;
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

/**
 * Draws layers, of which later ones hide earlier ones.
 *
 * Its events are `move`, `isolate`, `pick` with a pixel, and `drawn` with the drawing context.
 */
export class Viewer extends EventTarget {
  layers = [];
  isolated = null; // the value of the class that is shown alone
  peephole = null; // a pixel around which the scene shows through the classes
  #classes = [];
  #palette = new Uint32Array(256);
  #pointers = new Map(); // those that are down, by id
  #dragged = 0;
  #pointing = null; // where the pointer is over the map
  #isDrawDue = false;

  constructor(root, frame) {
    super();
    this.root = root;
    this.canvas = root.querySelector("canvas");
    this.swipe = root.querySelector("#swipe");
    this.opacity = root.querySelector("#opacity");
    this.camera = new Camera(frame);
    this.#listenToControls();
    this.#listenToPointers();
    this.canvas.addEventListener("keydown", (event) => this.#onKey(event));
    new ResizeObserver(() => this.#resize()).observe(this.canvas);
    this.#resize();
  }

  /** Show another scene, whole. */
  setFrame(frame) {
    this.camera = new Camera(frame);
    this.#resize();
  }

  /** Take the legend: each class's `value`, `title` and `color`. */
  setClasses(classes) {
    this.#classes = classes;
    this.isolate(this.isolated <= classes.length ? this.isolated : null);
  }

  /** Show one class alone, or all for null. */
  isolate(value) {
    this.isolated = value;
    const bytes = new Uint8Array(4 * 256);
    for (const entry of this.#classes) {
      if (value === null || entry.value === value) {
        bytes.set([...rgb(entry.color), 255], 4 * entry.value);
      }
    }
    this.#palette = new Uint32Array(bytes.buffer);

    const notice = this.root.querySelector(".alone");
    notice.hidden = value === null;
    notice.firstChild.textContent = value === null ? "" : `Only ${this.#classes[value - 1].title}`;
    this.dispatchEvent(new Event("isolate"));
    this.redraw();
  }

  toggleIsolation(value) {
    this.isolate(this.isolated === value ? null : value);
  }

  /** Change the camera by a function of it. */
  move(change) {
    change(this.camera);
    this.dispatchEvent(new Event("move"));
    this.redraw();
  }

  /** Draw before the next frame, once however often it is asked for. */
  redraw() {
    if (!this.#isDrawDue) {
      this.#isDrawDue = true;
      requestAnimationFrame(() => this.#draw());
    }
  }

  #resize() {
    this.move((camera) => camera.resize(this.canvas.clientWidth, this.canvas.clientHeight));
  }

  // Drawing

  #draw() {
    this.#isDrawDue = false;
    const { width, height } = this.camera;
    this.canvas.width = Math.round(width * devicePixelRatio);
    this.canvas.height = Math.round(height * devicePixelRatio);
    const context = this.canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);

    // A class that is shown alone is shown whole, whatever the sliders say.
    const hasPicture = this.layers.some((layer) => layer.picture);
    const hasSliders = hasPicture && this.isolated === null;
    const edge = hasSliders ? (width * this.swipe.value) / 100 : 0;
    this.#drawLayers(context, (layer) => layer.picture);
    if (this.isolated !== null) {
      this.#mute(context);
    }
    context.save();
    context.globalAlpha = hasSliders ? this.opacity.value / 100 : 1;
    context.clip(this.#classArea(edge), "evenodd");
    this.#drawLayers(context, (layer) => layer.classes(this.#palette));
    context.restore();

    this.dispatchEvent(new CustomEvent("drawn", { detail: context }));
    this.#updateFurniture(hasSliders, edge);
  }

  /** Draw a picture of each layer, from the last, and none where a later one lies. */
  #drawLayers(context, pictureOf) {
    const { camera } = this;
    context.save();
    context.imageSmoothingEnabled = false;
    for (const layer of [...this.layers].reverse()) {
      const picture = pictureOf(layer);
      if (picture) {
        const first = camera.toScreen(layer.box.left, layer.box.top);
        const last = camera.toScreen(layer.box.right, layer.box.bottom);
        context.save();
        context.transform(last.x - first.x, 0, 0, last.y - first.y, first.x, first.y);
        context.drawImage(picture, 0, 0, 1, 1);
        context.restore();

        const rest = new Path2D();
        rest.rect(0, 0, camera.width, camera.height);
        rest.rect(first.x, first.y, last.x - first.x, last.y - first.y);
        context.clip(rest, "evenodd");
      }
    }
    context.restore();
  }

  /** Turn the scene grey, and pale or dark, so that the isolated class stands out from it. */
  #mute(context) {
    const [red, green, blue] = rgb(this.#classes[this.isolated - 1].color);
    const isLight = 0.3 * red + 0.6 * green + 0.1 * blue > 150;
    const { width, height } = this.camera;
    context.save();
    context.globalCompositeOperation = "saturation";
    context.fillStyle = "#e4e4e4";
    context.fillRect(0, 0, width, height);
    context.globalCompositeOperation = "source-over";
    context.fillStyle = isLight ? "#000000a8" : "#ffffffa8";
    context.fillRect(0, 0, width, height);
    context.restore();
  }

  /** Where classes are drawn: right of the swipe, but for the peephole. */
  #classArea(edge) {
    const area = new Path2D();
    area.rect(edge, 0, this.camera.width, this.camera.height);
    if (this.peephole) {
      const { column, row } = this.peephole;
      const radius = PEEPHOLE_SHARE * Math.min(this.camera.width, this.camera.height);
      const { x, y } = this.camera.toScreen(column + 0.5, row + 0.5);
      const left = Math.max(x - radius, edge);
      area.rect(left, y - radius, Math.max(x + radius - left, 0), 2 * radius);
    }
    return area;
  }

  #updateFurniture(hasSliders, edge) {
    const { root, camera } = this;
    root.classList.toggle("zoomed", camera.isZoomedIn);
    this.swipe.disabled = !hasSliders;
    this.opacity.disabled = !hasSliders;

    const divider = root.querySelector(".divider");
    divider.hidden = edge === 0;
    divider.style.left = `${edge}px`;

    const { label, width } = camera.scaleBar();
    root.querySelector(".scale span").textContent = label;
    root.querySelector(".scale div").style.width = `${width}px`;
    this.#updateReadout();
  }

  /** Say what is under the pointer or, when the keyboard steers, in the middle. */
  #updateReadout() {
    const { camera } = this;
    const middle = this.canvas.matches(":focus-visible") ? { x: camera.width / 2, y: camera.height / 2 } : null;
    const place = this.#pointing ?? middle;
    const pixel = place && camera.pixelAt(place.x, place.y);
    const readout = this.root.querySelector(".readout");
    readout.hidden = !pixel;
    if (pixel) {
      const value = this.layers.map((layer) => layer.valueAt(pixel)).findLast((found) => found !== undefined);
      const entry = this.#classes[value - 1];
      const title = entry ? `${entry.value} · ${entry.title}` : "No data";
      readout.textContent = [title, ...placeInWords(camera.frame, pixel)].join("\n");
    }
  }

  // Input

  #listenToControls() {
    const { root } = this;
    for (const slider of [this.swipe, this.opacity]) {
      slider.addEventListener("input", () => this.redraw());
    }
    addEventListener("pageshow", () => this.redraw());
    for (const button of root.querySelectorAll("[data-zoom]")) {
      button.addEventListener("click", () => this.move((camera) => camera.zoomBy(Number(button.dataset.zoom))));
    }
    root.querySelector("[data-fit]").addEventListener("click", () => this.move((camera) => camera.fit()));
    root.querySelector(".alone button").addEventListener("click", () => this.isolate(null));
    addEventListener("keydown", (event) => {
      if (event.key === "Escape") {
        this.isolate(null);
      }
    });

    const divider = root.querySelector(".divider");
    divider.addEventListener("pointerdown", (event) => divider.setPointerCapture(event.pointerId));
    divider.addEventListener("pointermove", (event) => {
      if (divider.hasPointerCapture(event.pointerId)) {
        this.swipe.value = (100 * this.#placeOf(event).x) / this.camera.width;
        this.redraw();
      }
    });
  }

  #listenToPointers() {
    const { canvas } = this;
    canvas.addEventListener("pointerdown", (event) => {
      if (event.button === 0) {
        canvas.setPointerCapture(event.pointerId);
        this.#dragged = this.#pointers.size ? Infinity : 0; // Two fingers never click.
        this.#pointers.set(event.pointerId, this.#placeOf(event));
      }
    });
    canvas.addEventListener("pointermove", (event) => this.#onPointerMove(event));
    canvas.addEventListener("pointerup", (event) => {
      if (this.#pointers.delete(event.pointerId) && this.#dragged < CLICK_SLACK) {
        this.#pointing = this.#placeOf(event);
        this.#pick(this.#pointing);
      }
    });
    canvas.addEventListener("pointercancel", (event) => this.#pointers.delete(event.pointerId));
    canvas.addEventListener("mouseleave", () => {
      this.#pointing = null;
      this.#updateReadout();
    });
    canvas.addEventListener("wheel", (event) => this.#onWheel(event), { passive: false });
    for (const change of ["focus", "blur"]) {
      canvas.addEventListener(change, () => this.redraw());
    }
  }

  #onPointerMove(event) {
    const place = this.#placeOf(event);
    const last = this.#pointers.get(event.pointerId);
    this.#pointing = place;
    if (!last) {
      this.#updateReadout();
      return;
    }
    this.#pointers.set(event.pointerId, place);
    this.#dragged += distance(place, last);
    const other = [...this.#pointers.values()].find((pointer) => pointer !== place);
    if (other) {
      this.move((camera) => camera.zoomBy(distance(place, other) / (distance(last, other) || 1), other.x, other.y));
    } else {
      this.move((camera) => camera.pan(place.x - last.x, place.y - last.y));
    }
  }

  #onWheel(event) {
    // In a long page the wheel scrolls that, until the map has been clicked.
    if (this.root.matches(".in-page") && document.activeElement !== this.canvas && !event.ctrlKey) {
      return;
    }
    event.preventDefault();
    const { x, y } = this.#placeOf(event);
    const turned = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : WHEEL_LINE);
    this.move((camera) => camera.zoomBy(2 ** (-turned / WHEEL_DOUBLING), x, y));
  }

  #onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) {
      return;
    }
    if (event.key in ARROWS) {
      const length = event.shiftKey ? FINE_KEY_PAN : KEY_PAN;
      const [across, down] = ARROWS[event.key];
      this.#pointing = null;
      this.move((camera) => camera.pan(across * length, down * length));
    } else if (event.key in ZOOM_KEYS) {
      this.move((camera) => camera.zoomBy(ZOOM_KEYS[event.key]));
    } else if (event.key === "0") {
      this.move((camera) => camera.fit());
    } else if (event.key === "Enter") {
      this.#pick({ x: this.camera.width / 2, y: this.camera.height / 2 });
    } else {
      return;
    }
    event.preventDefault();
  }

  #pick({ x, y }) {
    const pixel = this.camera.pixelAt(x, y);
    this.#updateReadout();
    if (pixel) {
      this.dispatchEvent(new CustomEvent("pick", { detail: pixel }));
    }
  }

  #placeOf(event) {
    const box = this.canvas.getBoundingClientRect();
    return { x: event.clientX - box.left, y: event.clientY - box.top };
  }
}

function rgb(color) {
  return [1, 3, 5].map((at) => parseInt(color.slice(at, at + 2), 16));
}

function distance(one, other) {
  return Math.hypot(one.x - other.x, one.y - other.y);
}
