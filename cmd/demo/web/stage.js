// Draws the views on a canvas, frame by frame. It keeps only what makes them move smoothly.
import { Brush, noise } from "./brush.js";
import * as sprites from "./sprites.js";
import { find, paintTerrain } from "./terrain.js";

const minTilePixels = 34;
const tilesPerSecond = 7.5;
const coats = ["#d9534f", "#8e6ad8", "#e07b39", "#d85fa3", "#2f9e8f"];
const calm = matchMedia("(prefers-reduced-motion: reduce)");

export class Stage {
  #canvas;
  #brush;
  #game;
  #terrain = { canvas: document.createElement("canvas"), of: "" };
  #valley;
  /** Where each miner is drawn, by user. That trails the place in the view. */
  #figures = new Map();
  #strikes = [];
  /** How far the festival's night has fallen, from 0 to 1. */
  #dusk = 0;
  #time = 0;

  constructor(canvas, game) {
    this.#canvas = canvas;
    this.#brush = new Brush(canvas);
    this.#game = game;
    const frame = (milliseconds) => {
      requestAnimationFrame(frame);
      const elapsed = milliseconds / 1000 - this.#time;
      this.#time += elapsed;
      if (game.views.scene?.Rows.length) this.#draw(game.views, elapsed);
    };
    requestAnimationFrame(frame);
  }

  struck(strike) {
    this.#strikes = [...this.#strikes.slice(-50), { ...strike, time: this.#time }];
  }

  #draw({ scene, veins, miners }, elapsed) {
    const brush = this.#brush;
    const time = calm.matches ? 0 : this.#time;
    if (this.#valley !== scene.Number) {
      this.#valley = scene.Number;
      this.#figures.clear();
      this.#strikes = [];
    }
    this.#moveFigures(miners, elapsed);
    this.#strikes = this.#strikes.filter((strike) => this.#time - strike.time < 1);
    this.#aim(scene);

    for (const { x, y } of find(scene, "~")) brush.at(x + 0.5, y + 0.5, () => sprites.ripple(brush, x, y, time));
    for (const vein of veins.values()) brush.at(vein.X + 0.5, vein.Y + 0.5, () => sprites.vein(brush, vein, scene.FullVein, time));
    this.#drawFestival(scene, elapsed, time);
    for (const { x, y } of find(scene, "F")) brush.at(x + 0.5, y + 0.5, () => sprites.fire(brush, scene.Smelting > 0, time));
    const depth = ([user, { y }]) => y + (user === this.#game.user ? 0.01 : 0);
    const figures = [...this.#figures].sort((a, b) => depth(a) - depth(b));
    for (const [user, figure] of figures) this.#drawMiner(user, figure, miners.get(user));
    this.#drawLabels(scene, figures);
    for (const strike of this.#strikes) this.#drawStrike(strike);
  }

  #moveFigures(miners, elapsed) {
    for (const user of this.#figures.keys()) if (!miners.has(user)) this.#figures.delete(user);
    for (const [user, { X, Y, Facing }] of miners) {
      const figure = this.#figures.get(user) ?? { x: X, y: Y, side: 1 };
      const distance = Math.hypot(X - figure.x, Y - figure.y);
      const share = distance > 3 ? 1 : Math.min(1, (elapsed * tilesPerSecond * Math.max(1, distance)) / (distance || 1));
      this.#figures.set(user, { x: figure.x + (X - figure.x) * share, y: figure.y + (Y - figure.y) * share, side: Facing.X || figure.side });
    }
  }

  /** Fills the canvas with the terrain, following the player where it does not fit, and makes the brush's unit a tile. */
  #aim(scene) {
    const canvas = this.#canvas;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((pixels) => Math.round(pixels * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const [columns, rows] = [scene.Rows[0].length, scene.Rows.length];
    const tile = Math.ceil(Math.max(width / columns, height / rows, minTilePixels * devicePixelRatio));

    const terrain = this.#terrain;
    if (terrain.of !== `${scene.Number} ${tile}`) {
      terrain.of = `${scene.Number} ${tile}`;
      const brush = new Brush(Object.assign(terrain.canvas, { width: columns * tile, height: rows * tile }));
      brush.context.scale(tile, tile);
      paintTerrain(brush, scene);
    }
    const me = this.#figures.get(this.#game.user) ?? { x: columns / 2, y: rows / 2 };
    const offset = (middle, tiles, room) => Math.round(Math.min(0, Math.max(room - tiles * tile, room / 2 - (middle + 0.5) * tile)));
    const [left, top] = [offset(me.x, columns, width), offset(me.y, rows, height)];
    this.#brush.context.resetTransform();
    this.#brush.context.drawImage(terrain.canvas, left, top);
    this.#brush.context.setTransform(tile, 0, 0, tile, left, top);
  }

  #drawMiner(user, { x, y, side }, { Connected }) {
    const mine = user === this.#game.user;
    const robot = user.startsWith("bot-");
    const strike = this.#strikes.findLast((strike) => strike.User === user);
    const coat = coats[[...user].reduce((sum, letter) => sum + letter.charCodeAt(0), 0) % coats.length];
    this.#brush.at(x + 0.5, y + 0.42, (context) => {
      context.globalAlpha = Connected ? 1 : 0.45;
      context.scale(1.2, 1.2);
      sprites.miner(this.#brush, {
        coat: mine ? "#2f74d8" : coat, robot, mine, side,
        stride: Math.sin((x + y) * 2 * Math.PI),
        swing: strike ? Math.max(0, 1 - (this.#time - strike.time) * 5) : 0,
      });
    });
  }

  #drawFestival(scene, elapsed, time) {
    const brush = this.#brush;
    const [columns, rows] = [scene.Rows[0].length, scene.Rows.length];
    this.#dusk = Math.min(1, Math.max(0, this.#dusk + (this.#game.experience?.name === "B_Festival" ? elapsed : -elapsed)));
    if (this.#dusk === 0) return;
    brush.with({ globalAlpha: this.#dusk, globalCompositeOperation: "multiply" }, () => brush.box("#8c92c8", 0, 0, columns, rows));
    brush.with({ globalAlpha: this.#dusk }, () => {
      for (const { x, y } of this.#figures.values()) brush.glow("#ffe9a8", x + 0.5, y + 0.3, 1.7, 0.5);
      for (const { x, y } of find(scene, "H")) brush.glow("#ffd873", x + 0.75, y + 0.65, 1.2, 0.7);
      brush.at(0.5, find(scene, "<")[0].y + 0.5, () => sprites.lanterns(brush, columns - 1, time));
      if (!calm.matches) sprites.fireworks(brush, columns, rows, time);
    });
  }

  #drawLabels(scene, figures) {
    const brush = this.#brush;
    for (const { x, y } of find(scene, "<")) brush.text("#fff", `‹ ${scene.West}`, x + 1.1, y + 1.4, 0.32);
    for (const { x, y } of find(scene, ">")) brush.text("#fff", `${scene.East} ›`, x - 0.1, y + 1.4, 0.32);
    // Of two names that would overlap, that of the miner in front is shown.
    const labelled = [];
    for (const [user, { x, y }] of figures.toReversed()) {
      const mine = user === this.#game.user;
      if (!mine && labelled.some((other) => Math.abs(other.x - x) < 1.5 && Math.abs(other.y - y) < 0.4)) continue;
      labelled.push({ x, y });
      brush.text(mine ? "#ffe27a" : "#fff", mine ? "You" : user.replace(/^(miner-.{4}).*/, "$1"), x + 0.5, y - 0.44, mine ? 0.36 : 0.3);
    }
  }

  #drawStrike({ At, Ore, Yield, time }) {
    const brush = this.#brush;
    const age = this.#time - time;
    brush.at(At.X + 0.5, At.Y + 0.4, (context) => {
      context.globalAlpha = 1 - age * age;
      for (let chip = 0; chip < 6 && age < 0.6; chip++) {
        brush.oval(sprites.oreColors[Ore], (noise(chip, time) - 0.5) * 3 * age, (-1.5 - noise(time, chip) * 1.5) * age + 5 * age * age, 0.06);
      }
      brush.text("#ffe27a", `+${Yield}`, 0, -0.4 - age, 0.4);
    });
  }
}
