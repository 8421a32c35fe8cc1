// Paints what does not move in a valley.
import { noise } from "./brush.js";

const themes = [
  {
    name: "Fernhollow", grass: "#74b057", patch: "#7fba60", blade: "#5b9846", flowers: ["#fff6d8", "#ffd95e", "#f7a8c8"],
    road: "#dcc08a", verge: "#b9ab6d", water: "#4aa6d4", shore: "#d8d3a0", rock: "#85909a", cliff: "#59626e", leaves: ["#28673f", "#347d49", "#4c9a58"],
  },
  {
    name: "Emberdale", grass: "#bba955", patch: "#c6b45e", blade: "#9c8b40", flowers: ["#d9632f", "#eb9438", "#b8432e"],
    road: "#e6cb9c", verge: "#b3925a", water: "#3f96ad", shore: "#e2d3a0", rock: "#ab8468", cliff: "#775544", leaves: ["#a33f28", "#cc612f", "#ea913c"],
  },
  {
    name: "Frostmere", grass: "#dfeaf1", patch: "#ecf4f8", blade: "#b7cbd9", flowers: ["#ffffff", "#c5dcec", "#ffffff"],
    road: "#bcb2a6", verge: "#cdd3d6", water: "#6db4dc", shore: "#bfe0f0", rock: "#a3b1c2", cliff: "#66758b", leaves: ["#27564f", "#3a7268", "#e6f1f5"],
  },
];

export const shadow = "#10201a38";
export const themeOf = (scene) => themes[(scene.Number - 1) % themes.length];

/** Beyond its edge, a valley goes on as its edge is. */
function tileAt({ Rows }, x, y) {
  const row = Rows[Math.min(Math.max(y, 0), Rows.length - 1)];
  return row[Math.min(Math.max(x, 0), row.length - 1)];
}

/** Returns the places of some kinds of tile, row by row. */
export function find(scene, kinds) {
  return scene.Rows.flatMap((row, y) => [...row].flatMap((tile, x) => (kinds.includes(tile) ? [{ x, y }] : [])));
}

export function paintTerrain(brush, scene) {
  const theme = themeOf(scene);
  brush.box(theme.grass, 0, 0, scene.Rows[0].length, scene.Rows.length);
  const meadow = find(scene, ".");
  for (const { x, y } of meadow) if (noise(x, y) < 0.3) brush.oval(theme.patch, x + noise(x, y, 1), y + noise(x, y, 2), 0.7 + noise(x, y, 3) * 0.6, 0.5);
  for (const { x, y } of meadow) brush.at(x + 0.2 + noise(x, y, 4) * 0.6, y + 0.2 + noise(x, y, 5) * 0.6, () => plant(brush, theme, noise(x, y, 6)));

  area(brush, scene, ":<>=", theme.verge, 0.02);
  area(brush, scene, ":<>=", theme.road, -0.08);
  for (const { x, y } of find(scene, ":")) brush.oval(theme.verge, x + 0.25 + noise(x, y) * 0.5, y + 0.25 + noise(x, y, 1) * 0.5, 0.06, 0.04);
  area(brush, scene, "~=", theme.shore, 0.14);
  area(brush, scene, "~=", theme.water, 0);
  cliffs(brush, scene, theme);
  for (const { x, y } of find(scene, "~")) if (tileAt(scene, x, y - 1) === "#") brush.at(x, y, () => waterfall(brush, theme));

  const sprites = { "=": bridge, T: tree, H: hut, F: furnace, "<": gate, ">": gate };
  for (const { x, y } of find(scene, Object.keys(sprites))) brush.at(x + 0.5, y + 0.5, () => sprites[tileAt(scene, x, y)](brush, theme, noise(x, y)));
}

/** Fills some kinds of tile as one shape with round corners, grown by a margin. */
function area(brush, scene, kinds, color, margin, drop = 0) {
  for (const { x, y } of find(scene, kinds)) {
    const [up, right, down, left] = [[0, -1], [1, 0], [0, 1], [-1, 0]].map(([dx, dy]) => kinds.includes(tileAt(scene, x + dx, y + dy)));
    const [top, end, bottom, start] = [up, right, down, left].map((joined) => (joined ? 0.02 : margin));
    const corners = [up || left, up || right, down || right, down || left].map((joined) => (joined ? 0 : 0.42));
    brush.box(color, x - start, y - top + drop, 1 + start + end, 1 + top + bottom, corners);
  }
}

function cliffs(brush, scene, theme) {
  area(brush, scene, "#", theme.blade, 0.04, 0.1);
  area(brush, scene, "#", theme.cliff, 0);
  area(brush, scene, "#", theme.rock, 0, -0.36);
  const last = scene.Rows.length - 1;
  for (const { x, y } of find(scene, "#")) {
    if (y === last) brush.box(theme.rock, x - 0.01, y + 0.3, 1.02, 0.7);
    const [left, top] = [x + 0.15 + noise(x, y) * 0.4, y + noise(x, y, 1) * 0.3];
    brush.shape("#ffffff1c", left, top + 0.2, left + 0.14, top, left + 0.34, top + 0.04, left + 0.42, top + 0.2);
    brush.line("#00000022", 0.04, left, top + 0.22, left + 0.42, top + 0.22);
    if (tileAt(scene, x, y + 1) !== "#") brush.line("#00000030", 0.04, left + 0.2, y + 0.68, left + 0.14, y + 0.8, left + 0.2, y + 0.92);
  }
}

function waterfall(brush, theme) {
  brush.box(theme.water, -0.01, -1, 1.02, 1.5);
  brush.box("#ffffff40", 0, -0.4, 1, 0.5);
  for (const x of [0.2, 0.5, 0.8]) {
    brush.line("#ffffff90", 0.05, x, -0.4 + x * 0.1, x, 0);
    brush.oval("#f2fbff", x, 0.12, 0.21, 0.12);
  }
}

function plant(brush, theme, chance) {
  if (chance < 0.35) {
    brush.line(theme.blade, 0.04, -0.1, -0.1, -0.04, 0.04, 0, -0.15, 0.04, 0.04, 0.11, -0.09);
  } else if (chance < 0.5) {
    const color = theme.flowers[Math.floor(chance * 100) % 3];
    for (const [x, y] of [[0, 0], [0.17, 0.09], [-0.08, 0.16]]) brush.oval(color, x, y, 0.05);
  }
}

function tree(brush, { leaves: [dark, middle, light] }, chance) {
  brush.context.scale(0.95 + chance * 0.3, 0.95 + chance * 0.3);
  brush.oval(shadow, 0.06, 0.38, 0.45, 0.16);
  brush.box("#6b4a32", -0.08, 0, 0.16, 0.42, 0.04);
  for (const [x, y, radius] of [[-0.24, -0.08, 0.3], [0.24, -0.08, 0.3], [0, -0.34, 0.38]]) brush.oval(dark, x, y, radius);
  for (const [x, y, radius] of [[-0.24, -0.16, 0.23], [0.18, -0.18, 0.22], [-0.03, -0.4, 0.3]]) brush.oval(middle, x, y, radius);
  brush.oval(light, -0.1, -0.5, 0.19, 0.14);
}

function hut(brush) {
  brush.oval(shadow, 0.08, 0.45, 0.75, 0.18);
  brush.box("#f0dfbc", -0.55, -0.25, 1.1, 0.72, 0.04);
  brush.box("#00000020", -0.55, -0.25, 1.1, 0.2);
  brush.shape("#b0503c", -0.72, -0.15, -0.45, -0.8, 0.45, -0.8, 0.72, -0.15);
  for (const y of [-0.36, -0.58]) brush.line("#933f30", 0.03, -0.74 - y * 0.42, y, 0.74 + y * 0.42, y);
  brush.box("#6b4a32", -0.36, 0.05, 0.3, 0.42, [0.15, 0.15, 0, 0]);
  brush.box("#6b4a32", 0.1, 0.03, 0.3, 0.26, 0.03);
  brush.box("#ffd873", 0.14, 0.07, 0.22, 0.18);
}

function furnace(brush) {
  brush.oval(shadow, 0.06, 0.45, 0.7, 0.18);
  brush.box("#585257", -0.17, -1, 0.34, 0.7);
  brush.box("#403b40", -0.22, -1.05, 0.44, 0.13, 0.03);
  brush.box("#7b7276", -0.56, -0.5, 1.12, 0.98, [0.5, 0.5, 0.06, 0.06]);
  for (const [x, y] of [[-0.3, -0.32], [0.06, -0.38], [-0.5, 0], [0.3, -0.12], [0.32, 0.24], [-0.52, 0.28]]) brush.box("#968c8e", x, y, 0.19, 0.1, 0.03);
  brush.box("#2a1c1a", -0.27, -0.1, 0.54, 0.58, [0.27, 0.27, 0, 0]);
}

function bridge(brush) {
  brush.box("#00000028", -0.5, 0.45, 1, 0.2);
  brush.box("#7a5536", -0.62, -0.46, 1.24, 0.92);
  for (let x = -0.6; x < 0.6; x += 0.25) brush.box("#b9884f", x, -0.46, 0.21, 0.92, 0.02);
  for (const y of [-0.48, 0.44]) brush.line("#63432a", 0.1, -0.6, y, 0.6, y);
}

function gate(brush) {
  for (const y of [-0.42, 0.52]) {
    brush.box("#63432a", -0.06, y - 0.55, 0.12, 0.55, 0.03);
    brush.oval("#ffd873", 0, y - 0.58, 0.11);
  }
}
