"use strict";
// The server renders and escapes everything. This swaps in the panels that changed, and sends forms.

const byId = (id) => document.getElementById(id);
let stream = null;
let retry = null;

const alike = (one, other) => one.nodeName === other.nodeName && one.id === other.id;

function copyAttributes(shown, wanted) {
  for (const name of new Set([...shown.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    if (name === "open" || name === "aria-busy" || value === shown.getAttribute(name)) continue; // the user's own state
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
}

// Edits in place, so that focus, scrolling, unfolded files and half-written feedback survive an update.
function morph(shown, wanted) {
  const ids = new Set([...wanted.children].map((child) => child.id));
  for (const child of [...shown.children]) if (child.id && !ids.has(child.id)) child.remove();
  let next = shown.firstChild;
  for (const node of [...wanted.childNodes]) {
    if (!next || !alike(next, node)) {
      shown.insertBefore(node, next);
      continue;
    }
    if (node.nodeType !== Node.ELEMENT_NODE) {
      if (next.nodeValue !== node.nodeValue) next.nodeValue = node.nodeValue;
    } else if (!next.isEqualNode(node)) {
      copyAttributes(next, node);
      morph(next, node);
    }
    next = next.nextSibling;
  }
  while (next) {
    const stale = next;
    next = next.nextSibling;
    stale.remove();
  }
}

// White space between keyed siblings would put them out of step when one is added or removed.
function tidy(root) {
  for (const keyed of root.querySelectorAll(".panel, :is(li, section, details, form)[id]")) {
    for (const side of [keyed.previousSibling, keyed.nextSibling]) {
      if (side?.nodeType === Node.TEXT_NODE && !side.nodeValue.trim()) side.remove();
    }
  }
  return root;
}

function show({ title, id, digest, html }) {
  const wanted = document.createElement("template");
  wanted.innerHTML = html;
  morph(byId(id), tidy(wanted.content));
  byId(id).dataset.digest = digest;
  if (document.title !== title) document.title = byId("spoken").textContent = title;
}

function complain(text) {
  byId("problem").textContent = text;
  byId("problem").hidden = !text;
}

// A hidden tab lets go of its stream: a browser keeps only six connections to one server.
function listen() {
  clearTimeout(retry);
  stream?.close();
  if (document.hidden) return;
  const address = new URL(location);
  const panels = [...document.querySelectorAll(".panel")];
  address.searchParams.set("held", panels.map((panel) => `${panel.id}:${panel.dataset.digest}`));
  stream = new EventSource(address);
  stream.onopen = () => (byId("offline").hidden = true);
  stream.onmessage = (event) => show(JSON.parse(event.data));
  stream.addEventListener("problem", (event) => {
    stream.close();
    complain(`This page has stopped updating: ${JSON.parse(event.data)}. Then reload it.`);
  });
  stream.onerror = () => {
    byId("offline").hidden = false;
    stream.close();
    retry = setTimeout(listen, 2000);
  };
}

async function post(action) {
  try {
    const reply = await fetch(location, { method: "POST", body: JSON.stringify(action) });
    if (reply.ok) return "";
    return reply.status === 403 ? "this page is from an earlier launch; open the new address" : (await reply.json()).error;
  } catch {
    return "the dashboard is not answering; start `crew ui` again";
  }
}

async function submit(event) {
  event.preventDefault();
  const form = event.target;
  if (form.ariaBusy || (form.dataset.confirm && !confirm(form.dataset.confirm))) return;
  form.ariaBusy = "true";
  const problem = await post(Object.fromEntries(new FormData(form, event.submitter)));
  form.ariaBusy = null;
  complain(problem && `Not done: ${problem}.`);
}

document.addEventListener("submit", submit);
document.addEventListener("input", () => complain(""));
document.addEventListener("visibilitychange", listen);
tidy(document);
listen();
