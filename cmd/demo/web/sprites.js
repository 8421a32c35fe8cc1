// Paints what moves. Each function draws around the origin, which is the middle of a tile. Times are in seconds.
import { noise } from "./brush.js";
import { shadow } from "./terrain.js";

/** Copper, iron, silver and gold. */
export const oreColors = ["#f08a4b", "#b5483f", "#dff1ff", "#ffd23f"];

const crystals = [[-0.02, -0.16, 0.2], [-0.22, 0.06, 0.15], [0.22, 0.02, 0.16], [0.03, 0.2, 0.11]];

export function vein(brush, { X, Y, Ore, Left }, full, time) {
  brush.oval(shadow, 0.04, 0.36, 0.5, 0.15);
  brush.shape("#4d535e", -0.46, 0.36, -0.42, -0.08, -0.18, -0.36, 0.2, -0.33, 0.44, -0.02, 0.47, 0.36);
  brush.shape("#6c7480", -0.42, -0.08, -0.18, -0.36, 0.2, -0.33, 0.1, 0.02, -0.2, 0.14);
  for (const [x, y, size] of crystals.slice(0, Math.ceil((Left / full) * crystals.length))) {
    brush.shape(oreColors[Ore], x, y - size * 1.25, x + size * 0.8, y, x, y + size * 0.8, x - size * 0.8, y);
    brush.shape("#ffffff70", x, y - size * 1.25, x, y + size * 0.1, x - size * 0.8, y);
  }
  const twinkle = Math.sin(time * 2 + noise(X, Y) * 20) - 0.82;
  if (Left > 0 && twinkle > 0) {
    brush.line("#fff", 0.035, 0.12 - twinkle, -0.3, 0.12 + twinkle, -0.3);
    brush.line("#fff", 0.035, 0.12, -0.3 - twinkle, 0.12, -0.3 + twinkle);
  }
}

/** `stride` and `swing` go from -1 to 1 and from 0 to 1. */
export function miner(brush, { coat, robot, mine, side, stride, swing }) {
  brush.oval(shadow, 0, 0.38, 0.3, 0.11);
  if (mine) brush.with({ strokeStyle: "#fff", lineWidth: 0.05 }, (c) => c.stroke());
  brush.context.scale(side, 1);
  brush.box("#3a3340", -0.16 + stride * 0.08, 0.16, 0.14, 0.24, 0.05);
  brush.box("#3a3340", 0.02 - stride * 0.08, 0.16, 0.14, 0.24, 0.05);
  brush.context.translate(0, -Math.abs(stride) * 0.04);
  brush.box("#7a5536", -0.32, -0.13, 0.18, 0.3, 0.07);
  brush.box(coat, -0.21, -0.16, 0.42, 0.4, 0.13);
  brush.box(robot ? "#c3ccd4" : "#f3c9a0", -0.19, -0.48, 0.38, 0.36, robot ? 0.08 : 0.17);
  for (const x of [0, 0.12]) brush.oval(robot ? "#1673a8" : "#33282a", x, -0.26, 0.028, 0.038);
  brush.box(robot ? "#7d8b98" : "#f7c531", -0.22, -0.6, 0.44, 0.24, [0.22, 0.22, 0, 0]);
  brush.box(robot ? "#64717d" : "#dda521", -0.25, -0.39, 0.54, 0.06, 0.03);
  brush.oval("#fffbe0", 0.14, -0.48, 0.06);
  brush.at(0.14, 0.08, (c) => {
    c.rotate(0.55 + swing * 1.1);
    brush.line("#8a5f38", 0.06, 0, 0.06, 0, -0.42);
    brush.line("#dfe6ea", 0.07, -0.15, -0.36, 0, -0.44, 0.18, -0.34);
  });
  brush.oval(robot ? "#c3ccd4" : "#f3c9a0", 0.14, 0.07, 0.06);
}

export function fire(brush, roaring, time) {
  const height = (roaring ? 0.44 : 0.22) + Math.sin(time * 11) * 0.04;
  brush.shape("#ff7a2e", -0.2, 0.46, -0.12, 0.46 - height * 0.7, -0.04, 0.34, 0.04, 0.46 - height, 0.2, 0.46);
  brush.shape("#ffdb5e", -0.09, 0.46, 0.02, 0.46 - height * 0.55, 0.11, 0.46);
  brush.glow("#ff8a30", 0, 0.3, roaring ? 1.5 : 0.7, 0.7);
  for (let puff = 0; roaring && puff < 4; puff++) {
    const age = (time * 0.35 + puff / 4) % 1;
    brush.with({ globalAlpha: 0.55 * (1 - age) }, () => brush.oval("#eee", age * 0.5 + Math.sin(age * 7) * 0.08, -1.15 - age * 1.3, 0.12 + age * 0.25));
  }
}

export function ripple(brush, x, y, time) {
  const age = (time * 0.3 + noise(x, y)) % 1;
  const [left, top] = [noise(x, y, 1) * 0.3 - 0.3, age * 0.5 - 0.25];
  brush.with({ globalAlpha: Math.sin(age * Math.PI) * 0.55 }, () => brush.line("#fff", 0.04, left, top, left + 0.1, top + 0.04, left + 0.2, top, left + 0.3, top + 0.04));
}

const festiveColors = ["#ff6fae", "#ffd23f", "#5fe0c0", "#ff8a4b", "#9db4ff"];

/** Hangs lanterns along the road, which begins at the origin. */
export function lanterns(brush, length, time) {
  const sag = (x) => -1.45 + Math.abs(Math.sin((x * Math.PI) / 5)) * 0.5;
  const places = Array.from({ length: length + 1 }, (_, x) => x);
  for (let x = 0; x <= length; x += 5) brush.line("#3d2c24", 0.08, x, -1.5, x, -0.5);
  brush.line("#2a2230", 0.03, ...places.flatMap((x) => [x, sag(x)]));
  for (const x of places) {
    const color = festiveColors[x % festiveColors.length];
    brush.glow(color, x, sag(x) + 0.16, 1.2, 0.7 + Math.sin(time * 3 + x) * 0.15);
    brush.oval(color, x, sag(x) + 0.16, 0.12, 0.15);
    brush.oval("#fff9", x, sag(x) + 0.16, 0.05, 0.1);
  }
}

export function fireworks(brush, width, height, time) {
  for (let rocket = 0; rocket < 5; rocket++) {
    const [round, age] = [Math.floor(time * 0.55 + rocket / 5), (time * 0.55 + rocket / 5) % 1];
    const color = festiveColors[(round + rocket) % festiveColors.length];
    const reach = 1.7 * (1 - (1 - age) ** 3);
    brush.at((0.1 + 0.16 * (rocket + noise(round, rocket))) * width, (0.12 + 0.76 * noise(round, rocket, 1)) * height + age * age * 0.5, (c) => {
      brush.glow(color, 0, 0, 2.6, 0.5 * (1 - age));
      c.globalAlpha *= 1 - age ** 2;
      for (let spark = 0; spark < 20; spark++) {
        c.rotate(Math.PI / 10);
        const far = spark % 2 ? reach : reach * 0.62;
        brush.line(color, 0.05, far * 0.76, 0, far, 0);
        brush.oval("#fff", far, 0, 0.04);
      }
    });
  }
}
