// Shapes on a canvas whose unit is one tile.

/** A number from 0 to 1 that looks random, and is always the same for the same arguments. */
export function noise(x, y, salt = 0) {
  const n = Math.sin(x * 127.1 + y * 311.7 + salt * 74.7) * 43758.5453;
  return n - Math.floor(n);
}

export class Brush {
  constructor(canvas) {
    this.context = canvas.getContext("2d");
  }

  oval(color, x, y, radius, height = radius) {
    this.#fill(color, (c) => c.ellipse(x, y, radius, height, 0, 0, 2 * Math.PI));
  }

  box(color, x, y, width, height, corners = 0) {
    this.#fill(color, (c) => c.roundRect(x, y, width, height, corners));
  }

  /** The points are x, y, x, y and so on. */
  shape(color, ...points) {
    this.#fill(color, (c) => trace(c, points));
  }

  line(color, width, ...points) {
    const c = Object.assign(this.context, { strokeStyle: color, lineWidth: width, lineCap: "round", lineJoin: "round" });
    c.beginPath();
    trace(c, points);
    c.stroke();
  }

  /** The color has six hexadecimal digits. */
  glow(color, x, y, radius, strength) {
    const light = this.context.createRadialGradient(x, y, 0, x, y, radius);
    light.addColorStop(0, color);
    light.addColorStop(0.35, color + "55");
    light.addColorStop(1, color + "00");
    this.with({ globalAlpha: this.context.globalAlpha * strength, globalCompositeOperation: "screen" }, () => this.oval(light, x, y, radius));
  }

  /** Browsers set tiny fonts badly, so text is set large and scaled down. */
  text(color, words, x, y, size) {
    this.at(x, y, (c) => {
      c.scale(size / 20, size / 20);
      Object.assign(c, { font: "700 20px system-ui, sans-serif", textAlign: "center", lineJoin: "round", lineWidth: 5, strokeStyle: "#141a18d0", fillStyle: color });
      c.strokeText(words, 0, 0);
      c.fillText(words, 0, 0);
    });
  }

  at(x, y, draw) {
    this.with({}, (c) => {
      c.translate(x, y);
      draw(c);
    });
  }

  with(settings, draw) {
    this.context.save();
    draw(Object.assign(this.context, settings));
    this.context.restore();
  }

  #fill(color, path) {
    this.context.fillStyle = color;
    this.context.beginPath();
    path(this.context);
    this.context.fill();
  }
}

function trace(context, points) {
  for (let i = 0; i < points.length; i += 2) context.lineTo(points[i], points[i + 1]);
}
