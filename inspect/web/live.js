"use strict";
// Fetches this view again each second, and changes only what differs. Nodes stay where they are, so scrolling, the focus, open
// details and half-typed searches are undisturbed.
const [main, live, asOf, offline, held] = ["greenroom", "live", "as-of", "offline", "held"].map((id) => document.getElementById(id));
const patienceMs = 3000; // after this, a server that has not answered counts as gone
live.parentElement.hidden = false;
offline.textContent = "The server does not answer. What you see is out of date.";
held.textContent = "The text that you have selected is not being updated.";

// A row that moves between the press and the release would lose a click.
let pressed = false;
addEventListener("pointerdown", (event) => (pressed = event.button === 0 && main.contains(event.target)));
for (const type of ["pointerup", "pointercancel", "blur"]) addEventListener(type, () => (pressed = false));

let withheld = false; // the last refresh has left a change out, because it would have spoiled the selection
const isSelected = (node) => !getSelection().isCollapsed && getSelection().getRangeAt(0).intersectsNode(node);

// byKey names the children of a node so that each has the same name in the next version of the page.
function byKey(parent) {
  const children = new Map();
  const counts = new Map();
  let lastKind = "";
  for (const child of parent.childNodes) {
    // Text goes with the element before it, so that a part which comes or goes shifts nothing else.
    const isElement = child.nodeType === Node.ELEMENT_NODE;
    const kind = isElement ? `${child.nodeName} ${child.id || child.dataset.key || ""}` : `text after ${lastKind}`;
    if (isElement) lastKind = kind;
    counts.set(kind, (counts.get(kind) ?? 0) + 1);
    children.set(`${counts.get(kind)} ${kind}`, child);
  }
  return children;
}

function update(node, fresh) {
  if (node.nodeName === "FORM" || node.isEqualNode(fresh)) return;
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (isSelected(node)) withheld = true;
    else node.data = fresh.data;
    return;
  }
  for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (name === "open" || node.getAttribute(name) === fresh.getAttribute(name)) continue;
    if (fresh.hasAttribute(name)) node.setAttribute(name, fresh.getAttribute(name));
    else node.removeAttribute(name);
  }
  const present = byKey(node);
  const wanted = [...byKey(fresh)].map(([key, child]) => {
    if (!present.has(key)) return child;
    update(present.get(key), child);
    return present.get(key);
  });
  arrange(node, wanted);
}

// arrange gives a node its children. Moving a child would take the focus or the selection from it, so the others move around it.
function arrange(node, wanted) {
  const children = [...node.childNodes];
  if (children.length === wanted.length && children.every((child, i) => child === wanted[i])) return;
  const selected = children.filter(isSelected);
  if (selected.length > 1 || !selected.every((child) => wanted.includes(child))) {
    withheld = true;
    return;
  }
  for (const child of children) if (!wanted.includes(child)) child.remove();
  const fixed = selected[0] ?? wanted.find((child) => child.contains(document.activeElement));
  let place = node.firstChild;
  for (const child of wanted) {
    if (child === place || child === fixed) place = child.nextSibling;
    else node.insertBefore(child, place);
  }
}

async function refresh() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(10000) });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const fresh = page.getElementById("greenroom");
  if (!fresh) throw new Error("the answer is not the inspector's");
  if (!("live" in fresh.dataset)) return location.reload();
  if (pressed || !live.checked) return;
  withheld = false;
  update(main, fresh);
  document.title = page.title;
  asOf.textContent = page.getElementById("as-of").textContent;
  held.hidden = !withheld;
}

function showOffline(isOffline) {
  offline.hidden = !isOffline;
  document.body.classList.toggle("stale", isOffline);
}

async function poll() {
  if (live.checked && !document.hidden) {
    const overdue = setTimeout(showOffline, patienceMs, true);
    showOffline(await refresh().then(() => false, () => true));
    clearTimeout(overdue);
  }
  setTimeout(poll, 1000);
}
setTimeout(poll, 1000);
