// The page's only way to the server, and its copy of what the server last said.

const IDLE_POLL_MS = 1000; // Another tab's edits show within this time.
const BUSY_POLL_MS = 250;
const LOST = "The editor has stopped. Your edits are stored: run the same command again, and open its new address.";

/** Its events are `state`, and `message` with something to tell the user. */
export class Connection extends EventTarget {
  state = null;
  #turn = Promise.resolve();
  #waiting = 0; // changes that have not been answered
  #timer = null;

  start() {
    this.#poll();
  }

  /** Ask for an edit, after any earlier ones. The promise tells whether it was made. */
  act(action) {
    return this.#inTurn(async () => {
      const { notes, state } = await this.#post("act", action);
      this.#take(state);
      this.say(notes.join(" "));
      return true;
    }).catch((error) => {
      this.say(error.message);
      return false;
    });
  }

  save(finishing) {
    return this.#inTurn(() => this.#post("save", { finishing }));
  }

  async question() {
    const response = await this.#inTurn(() => this.get("question"));
    return (await response.json()).question;
  }

  /** Fetch something. A refusal is thrown, with the server's words. */
  async get(path, options) {
    const response = await fetch(path, options).catch(() => null);
    if (!response || response.status === 403) {
      throw new Error(LOST);
    }
    if (!response.ok) {
      const { error } = await response.json().catch(() => ({}));
      throw new Error(error ?? "The editor failed. Its terminal has the details.");
    }
    return response;
  }

  say(text) {
    if (text) {
      this.dispatchEvent(new CustomEvent("message", { detail: text }));
    }
  }

  async #post(path, content) {
    const body = JSON.stringify({ ...content, revision: this.state.revision });
    const response = await this.get(path, { method: "POST", headers: { "Content-Type": "application/json" }, body });
    return response.json();
  }

  #inTurn(work) {
    this.#waiting++;
    this.#pollIn(BUSY_POLL_MS);
    const done = this.#turn.then(work).finally(() => this.#waiting--);
    this.#turn = done.catch(() => this.#poll());
    return done;
  }

  async #poll() {
    try {
      this.#take(await (await this.get("state")).json());
    } catch (error) {
      if (this.state) {
        this.#take({ ...this.state, activity: null, failure: error.message });
      }
    }
    this.#pollIn(this.#waiting || this.state?.ready < 1 ? BUSY_POLL_MS : IDLE_POLL_MS);
  }

  #pollIn(milliseconds) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#poll(), milliseconds);
  }

  #take(state) {
    // A poll may be answered after a later edit.
    const isOld = this.state && state.revision < this.state.revision;
    if (!isOld && JSON.stringify(state) !== JSON.stringify(this.state)) {
      this.state = state;
      this.dispatchEvent(new Event("state"));
    }
  }
}
