// Connects to the gateway, and shows what it says.
import { connect } from "/play/greenroom.js";
import { Controls } from "./controls.js";
import { Stage } from "./stage.js";
import { themeOf } from "./terrain.js";

const $ = (selector) => document.querySelector(selector);

const refusals = {
  NoVein: "Stand beside a rock that has ore in it.",
  NoFurnace: "Stand beside the furnace to smelt.",
  LittleOre: "That is too little ore for an ingot.",
  Smelting: "Your last ingot is not ready yet.",
  NoRoad: "There is no other valley.",
};
const endings = {
  Replaced: "You are playing in another tab.",
  WorldFull: "This valley is full.",
};

// The secret is who you are. A guest has another, so that one browser can play several miners.
const guest = Number(new URLSearchParams(location.search).get("guest")) || 0;
const secret = (localStorage[`secret-${guest}`] ??= crypto.getRandomValues(new Uint32Array(4)).join("-"));
$("#guest").href = `?guest=${guest + 1}`;

export const game = connect(`/play/?secret=${secret}`, { maxDelay: 2000 });
const stage = new Stage($("canvas"), game);
const controls = new Controls(game, ({ code, registered }) => {
  if (code === "Disconnected") say("A key press was lost with the connection.");
  else if (refusals[registered]) say(refusals[registered]);
});

let message = { text: "", until: 0 };

function say(text) {
  message = { text, until: performance.now() + 3000 };
  showHint();
}

/** It leaves an unchanged text alone, since a screen reader would read it again. */
function show(selector, text) {
  if ($(selector).textContent !== String(text)) $(selector).textContent = text;
}

function showHint() {
  const { scene, miners, satchel } = game.views;
  const me = miners?.get(game.user);
  let hint = "";
  if (performance.now() < message.until) hint = message.text;
  else if (me && me.Ingots === 0 && secondsLeft(satchel) === undefined) {
    hint = me.Ore < scene.IngotOre ? `Dig ${scene.IngotOre} ore from the shiny rocks.` : "Take your ore to the furnace, and smelt it.";
  }
  show("#hint", hint);
}

function secondsLeft(satchel) {
  const readyAt = Date.parse(satchel?.ReadyAt);
  return readyAt > 0 ? Math.max(0, Math.ceil((readyAt - Date.now()) / 1000)) : undefined;
}

function showGoods() {
  const { scene, miners, satchel } = game.views;
  const me = miners?.get(game.user);
  if (!me) return;
  const seconds = secondsLeft(satchel);
  show("#place", themeOf(scene).name);
  show("#ore", me.Ore);
  show("#ingots", me.Ingots);
  show("#countdown", `${seconds} s`);
  $("#furnace").hidden = seconds === undefined;
  showHint();
}

function showWorld() {
  if ($("#world").textContent === game.world) return;
  show("#world", game.world);
  $("iframe").contentWindow.location.replace(`/inspect?view=world&name=${encodeURIComponent(game.world)}`);
}

game.on("patch", showGoods);
setInterval(showGoods, 250);
game.on("travel", showWorld);
game.on("event", ({ name, value }) => name === "Struck" && stage.struck(value));

game.on("experience", ({ name, state, switching }) => {
  const badge = $("#experience");
  if (name === "B_Festival" && badge.dataset.name !== name) say("The festival has begun: there is ore for everyone!");
  badge.hidden = false;
  badge.dataset.name = name;
  if (switching) show("#experience", "Switching");
  else if (state !== "Loaded") show("#experience", "Loading");
  else show("#experience", name === "B_Festival" ? "Festival" : "Working day");
});

game.on("status", ({ status, error }) => {
  $("#status").dataset.status = status;
  show("#status", { connecting: "Connecting", connected: "Connected", reconnecting: "Reconnecting", ended: "Disconnected" }[status]);
  $("#curtain").hidden = status === "connected";
  $("#again").hidden = status !== "ended";
  show("#trouble", status === "ended" ? (endings[error.code] ?? `The session has ended: ${error.message}.`) : "Waiting for the server…");
  if (status === "connected") {
    showWorld();
    controls.learnKeys();
  }
});
$("#again").onclick = () => location.reload();
