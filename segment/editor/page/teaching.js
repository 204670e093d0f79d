// The teaching panel: which place is in question, the answers to choose from, and how well they agree.

const KEYED_CHOICES = 9;
const FLIGHT_MS = 250;
const MARKER_RADIUS = 6;
const RING_RADIUS = 11;
// A question is first shown with this much ground around it, within limits in pixels.
const QUESTION_METRES = 150;
const FEWEST_PIXELS = 140;
const MOST_PIXELS = 700;

const part = (selector) => document.querySelector(selector);

export class Teaching {
  #isOpen = false;
  #isAsking = false; // whether an answer leads on to the next question
  #place = null; // the pixel that an answer is for
  #zoom = null; // at which the last question was answered
  #shownRevision = null;

  constructor(viewer, connection) {
    this.viewer = viewer;
    this.connection = connection;
    connection.addEventListener("state", () => this.#showState());
    viewer.addEventListener("drawn", ({ detail }) => this.#drawMarkers(detail));
    viewer.addEventListener("pick", ({ detail }) => this.#isOpen && this.#setPlace(this.#answerNear(detail) ?? detail));

    part("#ask").addEventListener("click", () => this.#ask());
    part("#skip").addEventListener("click", () => this.#answer(""));
    part("#forget").addEventListener("click", () => this.#forget());
    part("#stop").addEventListener("click", () => this.#stop());
    part("#new-class").addEventListener("submit", async (event) => {
      event.preventDefault();
      if (await this.#answer(part("#new-class input").value)) {
        event.target.reset();
      }
    });
  }

  setOpen(isOpen) {
    this.#isOpen = isOpen;
    this.#stop();
  }

  /** Act on a key, and tell whether it meant anything. */
  onKey(key) {
    const actions = { a: () => this.#ask(), escape: () => this.#stop() };
    if (this.#place) {
      actions.s = () => this.#answer("");
      actions.n = () => part("#new-class input").focus();
      actions.delete = () => this.#forget();
      this.connection.state.choices.slice(0, KEYED_CHOICES).forEach(({ name }, at) => {
        actions[at + 1] = () => this.#answer(name);
      });
    }
    const action = this.#isOpen && actions[key];
    if (action) {
      action();
    }
    return Boolean(action);
  }

  // Questions and answers

  async #ask() {
    this.#isAsking = true;
    this.#setPlace(null);
    const question = await this.connection.question().catch((error) => this.connection.say(error.message));
    if (!this.#isAsking || this.#place) {
      return; // The user went elsewhere meanwhile.
    }
    if (question) {
      await this.#flyTo(question);
    } else {
      this.#stop();
      this.connection.say(question === null ? "There is nothing left to ask." : "");
    }
  }

  async #answer(name) {
    const place = this.#place;
    if (!place) {
      return false;
    }
    this.#setPlace(null); // A second press of the key must not answer again.
    const isTaken = await this.connection.act({ kind: "tell", ...place, name });
    if (!isTaken) {
      this.#setPlace(place);
    } else if (this.#isAsking) {
      this.#zoom = this.viewer.camera.isZoomedIn ? this.viewer.camera.zoom : null;
      this.#ask();
    }
    return isTaken;
  }

  #forget() {
    if (this.#answerAt(this.#place)) {
      this.connection.act({ kind: "forget", ...this.#place });
      this.#stop();
    }
  }

  #stop() {
    this.#isAsking = false;
    this.#setPlace(null);
  }

  #answerAt(place) {
    return this.connection.state?.answers.find(({ row, column }) => row === place?.row && column === place.column);
  }

  /** The answer whose marker was clicked, if one was. */
  #answerNear({ row, column }) {
    const reach = MARKER_RADIUS / this.viewer.camera.zoom;
    return this.connection.state.answers.find((answer) => Math.hypot(answer.row - row, answer.column - column) <= reach);
  }

  #setPlace(pixel) {
    const { viewer } = this;
    const hadFocus = part("#teach").contains(document.activeElement);
    this.#place = pixel && { row: pixel.row, column: pixel.column };
    viewer.peephole = this.#place;
    viewer.redraw();

    const answer = this.#answerAt(pixel);
    let prompt = "Choosing the next place…";
    if (pixel) {
      prompt = answer ? `You said ${answer.name}. What is it?` : "What is in the ring?";
    }
    const isActive = this.#isAsking || Boolean(pixel);
    part("#prompt").textContent = prompt;
    part("#asking").hidden = !isActive;
    part("#asking").inert = !pixel;
    part("#invitation").hidden = isActive;
    part("#forget").hidden = !answer;
    part("#skip").hidden = Boolean(answer);
    if (pixel && !this.connection.state.choices.length) {
      setTimeout(() => part("#new-class input").focus()); // A click gives the map the focus after this.
    } else if (hadFocus) {
      viewer.canvas.focus();
    }
  }

  /** Glide to a pixel, so that the user sees where in the scene it lies, and put it in question. */
  async #flyTo(pixel) {
    const { viewer } = this;
    const { column, row, zoom } = viewer.camera;
    const endZoom = this.#zoom ?? questionZoom(viewer.camera);
    const duration = matchMedia("(prefers-reduced-motion)").matches ? 1 : FLIGHT_MS;
    const start = performance.now();
    this.#setPlace(pixel);
    for (let share = 0; share < 1 && samePixel(this.#place, pixel); ) {
      await new Promise(requestAnimationFrame);
      share = Math.min((performance.now() - start) / duration, 1);
      const eased = 1 - (1 - share) ** 3;
      const across = column + (pixel.column + 0.5 - column) * eased;
      const down = row + (pixel.row + 0.5 - row) * eased;
      viewer.move((camera) => camera.moveTo(across, down, zoom * (endZoom / zoom) ** share));
    }
  }

  // Showing

  #showState() {
    const { revision, answers, choices, classes, accuracies, advice } = this.connection.state;
    if (revision === this.#shownRevision) {
      return;
    }
    this.#shownRevision = revision;
    part("#choices").replaceChildren(...choices.map((choice, at) => this.#choiceButton(choice, at)));
    const known = new Set([...choices, ...classes.filter((entry) => entry.suggested)].map(({ name }) => name));
    part("#names").replaceChildren(...[...known].map((name) => new Option(name)));
    part("#answer-count").textContent = answers.length === 1 ? "1 answer" : `${answers.length} answers`;
    part("#advice").textContent = advice;
    showAccuracies(accuracies);

    const doubts = answers.filter((answer) => answer.expected);
    part("#doubts").hidden = !doubts.length;
    part("#doubts div").replaceChildren(...doubts.map((answer) => this.#doubtButton(answer)));
  }

  #choiceButton({ name, color, answers }, at) {
    const button = part("#choice").content.firstElementChild.cloneNode(true);
    button.querySelector("kbd").textContent = at + 1;
    button.querySelector("kbd").hidden = at >= KEYED_CHOICES;
    button.querySelector(".swatch").style.background = color;
    button.querySelector(".name").textContent = name;
    button.querySelector(".count").textContent = answers;
    button.addEventListener("click", () => this.#answer(name));
    return button;
  }

  #doubtButton(answer) {
    const button = document.createElement("button");
    button.textContent = `${answer.name}, but like ${answer.expected}`;
    button.addEventListener("click", () => this.#flyTo(answer));
    return button;
  }

  #drawMarkers(context) {
    if (!this.#isOpen || !this.connection.state) {
      return;
    }
    const { answers, choices } = this.connection.state;
    const colors = new Map(choices.map(({ name, color }) => [name, color]));
    for (const answer of answers) {
      if (!samePixel(answer, this.#place)) {
        this.#drawRing(context, answer, MARKER_RADIUS, answer.expected ? "#ffb020" : "white", colors.get(answer.name));
      }
    }
    if (this.#place) {
      this.#drawRing(context, this.#place, Math.max(RING_RADIUS, this.viewer.camera.zoom), "#ffe600");
    }
  }

  #drawRing(context, { column, row }, radius, color, fill = "transparent") {
    const { x, y } = this.viewer.camera.toScreen(column + 0.5, row + 0.5);
    const ring = new Path2D();
    ring.arc(x, y, radius, 0, 2 * Math.PI);
    context.fillStyle = fill;
    context.fill(ring);
    // A dark casing keeps it visible on any ground.
    context.strokeStyle = "black";
    context.lineWidth = 4;
    context.stroke(ring);
    context.strokeStyle = color;
    context.lineWidth = 2;
    context.stroke(ring);
  }
}

function showAccuracies(accuracies) {
  const [lastCount, last] = accuracies.at(-1) ?? [];
  part("#accuracy").textContent = lastCount ? `· estimated accuracy ${Math.round(100 * last)}%` : "";
  const points = accuracies.map(([count, accuracy]) => `${(100 * count) / lastCount},${100 - 100 * accuracy}`);
  part("#curve polyline").setAttribute("points", points.join(" "));
  for (const selector of ["#curve", "#curve-caption"]) {
    part(selector).toggleAttribute("hidden", points.length < 2);
  }
}

function questionZoom({ frame, width, height }) {
  const pixels = frame.metres ? QUESTION_METRES / frame.metres : 2 * FEWEST_PIXELS;
  return Math.min(width, height) / Math.min(Math.max(pixels, FEWEST_PIXELS), MOST_PIXELS);
}

function samePixel(one, other) {
  return Boolean(one && other) && one.row === other.row && one.column === other.column;
}
