// Sends the keys that the content maps, from the keyboard and from the buttons. What a key does is up to the server.

const repeatEvery = 140; // milliseconds
const buttons = [...document.querySelectorAll("[data-action]")];

/** Names a key as the content does. A letter goes by its place on the keyboard, so that the four for walking stay together. */
const nameOf = (event) => event.code.replace(/^(Key|Arrow)/, "");

export class Controls {
  #game;
  #refused;
  /** The key of each mapping. */
  #keys = {};
  /** The keys that are down, of which the last repeats. */
  #held = [];
  #timer;

  constructor(game, refused) {
    this.#game = game;
    this.#refused = refused;
    addEventListener("keydown", (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey || !Object.values(this.#keys).includes(nameOf(event))) return;
      event.preventDefault();
      this.#down(nameOf(event));
    });
    addEventListener("keyup", (event) => this.#up(nameOf(event)));
    addEventListener("blur", () => this.#held.forEach((key) => this.#up(key)));
    for (const button of buttons) {
      const key = () => this.#keys[button.dataset.action];
      button.onpointerdown = () => key() && this.#down(key());
      button.onpointerup = button.onpointerleave = button.onpointercancel = () => this.#up(key());
      button.onclick = (event) => event.detail === 0 && key() && this.#press(key()); // from Enter, or a screen reader
      button.oncontextmenu = (event) => event.preventDefault();
    }
  }

  async learnKeys() {
    this.#keys = await this.#game.keys().catch(() => this.#keys);
    for (const button of buttons) button.querySelector("kbd").textContent = this.#keys[button.dataset.action] ?? "";
  }

  #down(key) {
    if (this.#held.includes(key)) return;
    this.#hold([...this.#held, key]);
    this.#press(key);
  }

  #up(key) {
    if (this.#held.includes(key)) this.#hold(this.#held.filter((other) => other !== key));
  }

  #hold(keys) {
    this.#held = keys;
    for (const button of buttons) button.classList.toggle("held", keys.includes(this.#keys[button.dataset.action]));
    clearInterval(this.#timer);
    const last = keys.at(-1);
    const once = [this.#keys.IA_Ride, this.#keys.IA_Smelt];
    if (last && !once.includes(last)) this.#timer = setInterval(() => this.#press(last), repeatEvery);
  }

  #press(key) {
    this.#game.press(key).catch(this.#refused);
  }
}
