// A layer for the swipe between two dates.

import { Layer } from "./viewer.js";

/** Its picture is the earlier date. In place of classes it gives the later date, with the change marked on it. */
export class TwoDates extends Layer {
  later = null;
  unchanged = null; // the value that is never marked
  isMarked = () => true;
  isAlone = () => false; // whether one kind is shown alone
  #made = null;

  classes(palette) {
    if (this.isAlone()) {
      return super.classes(palette);
    }
    if (!this.isMarked()) {
      return this.later;
    }
    if (!this.#made) {
      this.#made = new OffscreenCanvas(this.width, this.height);
      const context = this.#made.getContext("2d");
      context.drawImage(this.later, 0, 0);
      context.drawImage(super.classes(palette.with(this.unchanged, 0)), 0, 0);
    }
    return this.#made;
  }
}
