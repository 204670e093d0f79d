// Where the map lies on the screen, and where its pixels lie on the ground.

const MOST_ZOOM = 48; // screen pixels for one of the scene's
const SCALE_BAR_WIDTH = 110;

/** Turns places on the screen (x, y) into places in the scene (column, row), and back. */
export class Camera {
  width = 1;
  height = 1;

  /** `frame` is what export/frames.py says of the scene. */
  constructor(frame) {
    this.frame = frame;
    this.fit();
  }

  /** Screen pixels down for one row, which is negative if the rows run northwards. */
  get rowZoom() {
    return this.zoom * this.frame.aspect * (this.frame.southUp ? -1 : 1);
  }

  get leastZoom() {
    const { width, height, aspect } = this.frame;
    return Math.min(this.width / width, this.height / (height * aspect));
  }

  get isZoomedIn() {
    return this.zoom > this.leastZoom * 1.001;
  }

  fit() {
    this.moveTo(0, 0, this.leastZoom);
  }

  resize(width, height) {
    const wasZoomedIn = this.isZoomedIn;
    this.width = Math.max(width, 1);
    this.height = Math.max(height, 1);
    this.moveTo(this.column, this.row, wasZoomedIn ? this.zoom : 0);
  }

  /** Put a place in the middle, as far as the scene's edges allow. */
  moveTo(column, row, zoom = this.zoom) {
    const { left, top, width, height } = this.frame;
    this.zoom = Math.max(Math.min(zoom, MOST_ZOOM), this.leastZoom);
    this.column = this.isZoomedIn ? clamp(column, left, left + width) : left + width / 2;
    this.row = this.isZoomedIn ? clamp(row, top, top + height) : top + height / 2;
  }

  pan(across, down) {
    this.moveTo(this.column - across / this.zoom, this.row - down / this.rowZoom);
  }

  /** Zoom, keeping what is at a place on the screen there. */
  zoomBy(factor, x = this.width / 2, y = this.height / 2) {
    const { column, row } = this.toScene(x, y);
    this.moveTo(column, row, this.zoom * factor);
    this.pan(x - this.width / 2, y - this.height / 2);
  }

  toScene(x, y) {
    return {
      column: this.column + (x - this.width / 2) / this.zoom,
      row: this.row + (y - this.height / 2) / this.rowZoom,
    };
  }

  toScreen(column, row) {
    return {
      x: this.width / 2 + (column - this.column) * this.zoom,
      y: this.height / 2 + (row - this.row) * this.rowZoom,
    };
  }

  /** The pixel at a place on the screen, or null beyond the scene. */
  pixelAt(x, y) {
    const { left, top, width, height } = this.frame;
    const place = this.toScene(x, y);
    const column = Math.floor(place.column);
    const row = Math.floor(place.row);
    const isInside = column >= left && column < left + width && row >= top && row < top + height;
    return isInside ? { column, row } : null;
  }

  /** The part of the scene that is on the screen. */
  visible() {
    const { left, top, width, height } = this.frame;
    const one = this.toScene(0, 0);
    const other = this.toScene(this.width, this.height);
    return {
      left: Math.max(one.column, left),
      right: Math.min(other.column, left + width),
      top: Math.max(Math.min(one.row, other.row), top),
      bottom: Math.min(Math.max(one.row, other.row), top + height),
    };
  }

  /** A round length, and its width on the screen. */
  scaleBar() {
    const { metres } = this.frame;
    const unitsPerScreenPixel = (metres ?? 1) / this.zoom;
    const most = SCALE_BAR_WIDTH * unitsPerScreenPixel;
    const power = 10 ** Math.floor(Math.log10(most));
    const length = Number((power * ([5, 2].find((times) => times * power <= most) ?? 1)).toPrecision(1));
    let label = `${length} px`;
    if (metres) {
      label = length >= 1000 ? `${length / 1000} km` : `${length} m`;
    }
    return { label, width: length / unitsPerScreenPixel };
  }
}

/** Lines that say where a pixel's centre is. */
export function placeInWords(frame, { column, row }) {
  const lines = [];
  if (frame.transform) {
    const [a, b, c, d, e, f] = frame.transform;
    const decimals = clamp(1 - Math.floor(Math.log10(Math.hypot(a, d))), 0, 10);
    const x = a * (column + 0.5) + b * (row + 0.5) + c;
    const y = d * (column + 0.5) + e * (row + 0.5) + f;
    lines.push(`x ${x.toFixed(decimals)}, y ${y.toFixed(decimals)}`);
  } else {
    lines.push(`column ${column}, row ${row}`);
  }
  if (frame.degrees) {
    const [longitude, latitude] = degreesAt(frame, column + 0.5, row + 0.5);
    const east = longitude - 360 * Math.round(longitude / 360);
    lines.push(`${withSide(latitude, "N", "S")}, ${withSide(east, "E", "W")}`);
  }
  return lines;
}

function withSide(degrees, positive, negative) {
  return `${Math.abs(degrees).toFixed(5)}° ${degrees < 0 ? negative : positive}`;
}

/** Interpolate between the four nodes around a place. */
function degreesAt({ degrees, left, top, width, height }, column, row) {
  const cells = degrees.length - 1;
  const across = ((column - left) / width) * cells;
  const down = ((row - top) / height) * cells;
  const along = (nodes) => between(nodes[Math.floor(across)], nodes[Math.floor(across) + 1], across % 1);
  return between(along(degrees[Math.floor(down)]), along(degrees[Math.floor(down) + 1]), down % 1);
}

function between(one, other, share) {
  return one.map((value, at) => value + (other[at] - value) * share);
}

function clamp(value, least, most) {
  return Math.min(Math.max(value, least), most);
}
