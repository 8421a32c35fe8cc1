// Sends the keys that the content maps, from the keyboard and from the buttons. What a key does is up to the server.

const repeatEvery = 140; // milliseconds
const buttons = [...document.querySelectorAll("[data-action]")];

/** Names a key as the content does. A letter goes by its place on the keyboard, so that the four for walking stay together. */
const nameOf = (event) => event.code.replace(/^(Key|Arrow)/, "");

export class Controls {
  #game;
  #failed;
  /** The key of each mapping. */
  #keys = {};
  /** The keys that are down, oldest first, by the finger or the keyboard's key that holds each. */
  #held = new Map();
  /** Only the newest key repeats. */
  #stopRepeating = () => {};

  constructor(game, failed) {
    this.#game = game;
    this.#failed = failed;
    addEventListener("keydown", (event) => {
      // Some systems report no release of a key while Meta is down.
      if (event.metaKey) this.#releaseAll();
      if (event.ctrlKey || event.metaKey || event.altKey || !Object.values(this.#keys).includes(nameOf(event))) return;
      event.preventDefault();
      this.#down(event.code, nameOf(event));
    });
    addEventListener("keyup", (event) => this.#up(event.code));
    // After any of these, the release goes to something other than the page.
    for (const kind of ["blur", "contextmenu", "visibilitychange"]) addEventListener(kind, () => this.#releaseAll());
    for (const button of buttons) {
      const key = () => this.#keys[button.dataset.action];
      button.onpointerdown = (event) => event.button === 0 && key() && this.#down(event.pointerId, key());
      button.onpointerup = button.onpointerleave = button.onpointercancel = (event) => this.#up(event.pointerId);
      button.onclick = (event) => event.detail === 0 && key() && this.#press(key()); // from Enter, or a screen reader
      button.oncontextmenu = (event) => {
        event.preventDefault(); // a long touch would open the menu
        event.stopPropagation();
      };
    }
  }

  async learnKeys() {
    this.#keys = await this.#game.keys().catch(() => this.#keys);
    for (const button of buttons) button.querySelector("kbd").textContent = this.#keys[button.dataset.action] ?? "";
  }

  #down(holder, key) {
    if (this.#held.has(holder)) return;
    this.#held.set(holder, key);
    if (this.#repeats(key)) this.#repeat(key);
    else this.#press(key);
    this.#showHeld();
  }

  #up(holder) {
    const before = this.#newestRepeating();
    this.#held.delete(holder);
    if (this.#newestRepeating() !== before) this.#repeat(this.#newestRepeating());
    this.#showHeld();
  }

  #releaseAll() {
    this.#held.clear();
    this.#repeat(undefined);
    this.#showHeld();
  }

  #repeats(key) {
    return key !== this.#keys.IA_Ride && key !== this.#keys.IA_Smelt;
  }

  #newestRepeating() {
    return [...this.#held.values()].findLast((key) => this.#repeats(key));
  }

  #repeat(key) {
    this.#stopRepeating();
    if (key) this.#stopRepeating = this.#game.hold(key, { every: repeatEvery, onError: this.#failed });
  }

  #showHeld() {
    const down = [...this.#held.values()];
    for (const button of buttons) button.classList.toggle("held", down.includes(this.#keys[button.dataset.action]));
  }

  #press(key) {
    this.#game.press(key).catch(this.#failed);
  }
}
