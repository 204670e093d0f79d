// Keeps the viewer's layers up to date: the whole scene, and over it what is on the screen in more detail.

import { Layer, canvasOf } from "./viewer.js";

const SETTLING_MS = 60; // A view is fetched once the map has rested so long.
const MOST_PIXELS = 2 ** 22; // in one view
const SHARPNESS = 0.3; // A coarser step is taken this early, in doublings, since it is a quarter of the work.

export class Loader {
  #whole;
  #detail = null;
  #isLoading = false;
  #timer = null;

  /** `whole` is the server's view of all the scene, and `bands` are the three to show. */
  constructor(viewer, connection, whole, bands) {
    this.viewer = viewer;
    this.connection = connection;
    this.bands = bands;
    this.#whole = newLayer(whole);
    connection.addEventListener("state", () => this.load());
    viewer.addEventListener("move", () => {
      this.viewer.root.ariaBusy = "true";
      clearTimeout(this.#timer);
      this.#timer = setTimeout(() => this.load(), SETTLING_MS);
    });
  }

  setBands(bands) {
    this.bands = bands;
    this.load();
  }

  /** Fetch whatever is out of date, one thing at a time, so that a fast user never queues up work. */
  async load() {
    clearTimeout(this.#timer);
    if (this.#isLoading || !this.connection.state) {
      return;
    }
    this.#isLoading = true;
    this.viewer.root.ariaBusy = "true";
    try {
      while (await this.#loadNext()) {
        this.viewer.layers = [this.#whole, this.#detail].filter(Boolean);
        this.viewer.redraw();
      }
    } catch (error) {
      if (!this.connection.state.failure) {
        this.connection.say(error.message);
      }
    }
    this.#isLoading = false;
    this.viewer.root.ariaBusy = "false";
  }

  /** Bring the most pressing layer up to date, and tell whether one needed it. */
  async #loadNext() {
    const view = this.#wantedView();
    if (!view && this.#detail) {
      this.#detail = null;
      return true;
    }
    if (view && !(this.#detail && covers(this.#detail.view, view))) {
      const layer = newLayer(view);
      await this.#refresh(layer);
      this.#detail = layer;
      return true;
    }
    return (this.#detail && (await this.#refresh(this.#detail))) || this.#refresh(this.#whole);
  }

  async #refresh(layer) {
    const { revision, ready, pictureReady, classes } = this.connection.state;
    const [red, green, blue] = this.bands;
    // While the scene is being read, a distant view fills in.
    const isDistant = layer.view.step > 2 || layer === this.#whole;
    const pictureKey = `${this.bands} ${isDistant && pictureReady}`;
    const labelsKey = `${revision} ${isDistant && ready}`;
    const [picture, labels] = await Promise.all([
      layer.pictureKey !== pictureKey && this.#fetch("picture", { ...layer.view, red, green, blue }),
      layer.labelsKey !== labelsKey && this.#fetch("labels", layer.view),
    ]);

    if (picture) {
      layer.picture = canvasOf(new ImageData(new Uint8ClampedArray(picture), layer.width, layer.height));
      layer.pictureKey = pictureKey;
    }
    if (labels) {
      layer.labels = new Uint8Array(labels);
      layer.labelsKey = labelsKey;
      // New colours wait for the new labels, since an edit may have renumbered the classes.
      this.viewer.setClasses(classes);
      this.viewer.root.dataset.revision = revision;
    }
    return Boolean(picture || labels);
  }

  async #fetch(what, query) {
    const response = await this.connection.get(`${what}?${new URLSearchParams(query)}`);
    return response.arrayBuffer();
  }

  /** The view that the screen needs, or null if that of the whole scene is fine enough. */
  #wantedView() {
    const { camera } = this.viewer;
    const box = camera.visible();
    let step = 2 ** Math.max(Math.ceil(-Math.log2(camera.zoom) - SHARPNESS), 0);
    while ((box.right - box.left + 2 * step) * (box.bottom - box.top + 2 * step) > MOST_PIXELS * step * step) {
      step *= 2;
    }
    if (step >= this.#whole.view.step) {
      return null;
    }
    return {
      top: Math.floor(box.top / step),
      bottom: Math.ceil(box.bottom / step),
      left: Math.floor(box.left / step),
      right: Math.ceil(box.right / step),
      step,
    };
  }
}

function newLayer(view) {
  const { top, bottom, left, right, step } = view;
  const box = { top: top * step, bottom: bottom * step, left: left * step, right: right * step };
  return Object.assign(new Layer(box, right - left, bottom - top), { view });
}

function covers(held, wanted) {
  const coversRows = held.top <= wanted.top && held.bottom >= wanted.bottom;
  const coversColumns = held.left <= wanted.left && held.right >= wanted.right;
  return held.step === wanted.step && coversRows && coversColumns;
}
