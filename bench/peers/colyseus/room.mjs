// Runs the work of "greenroom bench clients" on Colyseus, with the clients in a second process, and prints a line of JSON.
// Its one argument is JSON too: {clients, rows, moving, sees, warmupMs, forMs}.
import { fork } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { Room, Server } from "@colyseus/core";
import { Encoder, StateView, schema, t } from "@colyseus/schema";
import { WebSocketTransport } from "@colyseus/ws-transport";

const plan = JSON.parse(process.argv[2]);
const periodMs = 50;
const filtered = plan.sees < plan.rows;
const groups = Math.ceil(plan.rows / plan.sees);
Encoder.BUFFER_SIZE = 1024 * 1024;

const Entity = schema({ x: t.float32(), y: t.float32(), hp: t.uint16(), name: t.string() }, "Entity");
const Herd = schema({ entities: filtered ? t.map(Entity).view() : t.map(Entity) }, "Herd");
const entities = Array.from({ length: plan.rows }, (_, id) => {
  return new Entity({ x: 1000 * Math.random(), y: 1000 * Math.random(), hp: 100, name: `entity-${id}` });
});
let running = false;
let ticks = 0;

class HerdRoom extends Room {
  onCreate() {
    this.state = new Herd();
    entities.forEach((entity, id) => this.state.entities.set(String(id), entity));
    this.patchRate = periodMs;
    const order = [...entities];
    this.setTimestep(() => {
      if (!running) return;
      ticks++;
      for (let i = 0; i < plan.moving; i++) {
        const other = i + Math.floor(Math.random() * (order.length - i));
        [order[i], order[other]] = [order[other], order[i]];
        order[i].x += Math.random() - 0.5;
        order[i].y += Math.random() - 0.5;
      }
    }, periodMs);
  }

  onJoin(client, { number }) {
    if (!filtered) return;
    const first = (number % groups) * plan.sees;
    client.view = new StateView();
    for (const entity of entities.slice(first, first + plan.sees)) client.view.add(entity);
  }
}

const http = createServer();
const server = new Server({ transport: new WebSocketTransport({ server: http }), greet: false, gracefullyShutdown: false });
server.define("herd", HerdRoom);
await server.listen(0, "127.0.0.1");

const clients = fork(new URL("clients.mjs", import.meta.url), { stdio: ["ignore", "ignore", "inherit", "ipc"] });
clients.on("exit", () => process.exit(1));
async function ask(order) {
  clients.send(order);
  const [report] = await once(clients, "message");
  return report;
}

await ask({ connect: { port: http.address().port, clients: plan.clients } });
running = true;
await sleep(plan.warmupMs);
await ask({});
const [cpuBefore, ticksBefore] = [process.cpuUsage(), ticks];
await sleep(plan.forMs);
const [cpu, measuredTicks] = [process.cpuUsage(cpuBefore), ticks - ticksBefore];
const { patches, bytes } = await ask({});
running = false;
const rows = entities.map(({ x, y, hp, name }) => ({ x: Math.fround(x), y: Math.fround(y), hp, name }));
await ask({ verify: { rows, sees: plan.sees } });
console.log(JSON.stringify({ patch_bytes: bytes / patches, cpu_per_tick_us: (cpu.user + cpu.system) / measuredTicks }));
process.exit(0);
