"use strict";
// Fetches this view again each second, and swaps in its live parts. The form is not one of them, so typing is undisturbed.
const live = document.getElementById("live");
const offline = document.getElementById("offline");

// A swap between the press and the release would lose a click, and one under a selection would lose that.
let pressed = false;
addEventListener("pointerdown", (event) => (pressed = event.button === 0 && event.target.closest("[data-live]") !== null));
for (const type of ["pointerup", "pointercancel", "blur"]) addEventListener(type, () => (pressed = false));
const inUse = (part) => pressed || (!getSelection().isCollapsed && getSelection().containsNode(part, true));

function swap(part, fresh) {
  const focused = part.contains(document.activeElement) && document.activeElement.getAttribute("href");
  part.replaceWith(fresh);
  [...fresh.querySelectorAll("a")].find((link) => link.getAttribute("href") === focused)?.focus({ preventScroll: true });
}

async function refresh() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(10000) });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!page.querySelector("[data-live]")) {
    if (response.ok) return location.reload(); // a problem has given way to a view that is not live
    throw new Error("the answer is not the inspector's");
  }
  const parts = [...document.querySelectorAll("[data-live]")];
  if (!parts.every((part) => page.getElementById(part.id))) {
    // A problem has begun or ended.
    document.title = page.title;
    return swap(document.querySelector("main"), page.querySelector("main"));
  }
  for (const part of parts) {
    const fresh = page.getElementById(part.id);
    if (!inUse(part) && !part.isEqualNode(fresh)) swap(part, fresh);
  }
}

async function poll() {
  if (live.checked && !document.hidden) offline.hidden = await refresh().then(() => true, () => false);
  setTimeout(poll, 1000);
}
setTimeout(poll, 1000);
