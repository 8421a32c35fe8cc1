// This file is only compiled. It holds the declarations to what a game's code needs of them.
import { connect, GatewayError, type Int64 } from "greenroom-client";

interface Mining {
  commands: { Dig: { command: { Amount: number }; reply: Int64 } };
  events: { Struck: { Ore: string }; Flooded: { Depth: number } };
  errors: "MinedOut";
  views: { purse: { Ore: number } | undefined };
}

const game = connect<Mining>("/play/", { firstDelay: 100 });
await game.ready;
const ore: Int64 = await game.ask("Dig", { Amount: 2 }, { durable: true });
const seen: number | undefined = game.views.purse?.Ore;
game.on("event", (event) => event.name === "Struck" && event.value.Ore.toUpperCase());
game.on("status", ({ error }) => error instanceof GatewayError && error.registered === "MinedOut");
const release: () => void = game.hold("W", { every: 150, onError: (error) => error.registered === "MinedOut" });

// @ts-expect-error: there is no such command.
game.ask("Fly");
// @ts-expect-error: the command needs its fields.
game.ask("Dig");
// @ts-expect-error: the field has another type.
game.ask("Dig", { Amount: "two" });
// @ts-expect-error: the field is another event's.
game.on("event", (event) => event.name === "Struck" && event.value.Depth);
// @ts-expect-error: there is no such error.
game.on("status", ({ error }) => error?.registered === "Tired");

connect(async () => new URL("wss://game.example/play/")).ask("Anything", { goes: 1n });
