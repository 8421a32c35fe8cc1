// The clients of room.mjs. Each order is answered with the patches that have come since the last one.
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "@colyseus/sdk";

const rooms = [];
let report = { patches: 0, bytes: 0 };

async function connect({ port, clients }) {
  for (let number = 0; number < clients; number++) {
    const room = await new Client(`ws://127.0.0.1:${port}`).joinOrCreate("herd", { number });
    const decode = room.connection.events.onmessage;
    room.connection.events.onmessage = (event) => {
      report.patches++;
      report.bytes += event.data.byteLength;
      decode(event);
    };
    rooms.push(room);
  }
}

async function verify({ rows, sees }) {
  const isRight = ({ state }, number) => {
    const first = (number % Math.ceil(rows.length / sees)) * sees;
    const visible = rows.slice(first, first + sees);
    const isHeld = (row, i) => Object.entries(row).every(([field, value]) => state.entities.get(String(first + i))?.[field] === value);
    return state.entities?.size === visible.length && visible.every(isHeld);
  };
  for (const deadline = Date.now() + 30_000; !rooms.every(isRight); await sleep(50)) {
    if (Date.now() > deadline) throw new Error("a client's state differs from the room's");
  }
}

process.on("disconnect", () => process.exit(0));
process.on("message", async (order) => {
  if (order.connect) await connect(order.connect);
  if (order.verify) await verify(order.verify);
  process.send(report);
  report = { patches: 0, bytes: 0 };
});
