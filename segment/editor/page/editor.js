// Puts the editor's parts together, and runs what they share: the header, the tabs and the keys.

import { Connection } from "./connection.js";
import { startLegend } from "./legend.js";
import { Loader } from "./loader.js";
import { openSaving, startSaving } from "./saving.js";
import { Teaching } from "./teaching.js";
import { Viewer } from "./viewer.js";

const MESSAGE_MS = 7000;

const part = (selector) => document.querySelector(selector);
const facts = JSON.parse(part("#facts").textContent);
const composite = part("#composite");
const channels = [...document.querySelectorAll(".channel select")];

const connection = new Connection();
const viewer = new Viewer(part(".viewer"), facts.frame);
const loader = new Loader(viewer, connection, facts.whole, chosenBands());
const teaching = new Teaching(viewer, connection);
let messageTimer = null;

/** The bands to show. The three lists follow a named combination, so that choosing starts from it. */
function chosenBands() {
  channels.forEach((channel, at) => {
    channel.parentElement.hidden = Boolean(composite.value);
    if (composite.value) {
      channel.value = composite.value.split(",")[at];
    }
  });
  return channels.map((channel) => channel.value);
}

function openTab(name) {
  for (const tab of ["legend", "teach"]) {
    part(`#${tab}-tab`).ariaSelected = String(tab === name);
    part(`#${tab}`).hidden = tab !== name;
  }
  teaching.setOpen(name === "teach");
}

function showHeader() {
  const { undo, redo, activity, ready, failure } = connection.state;
  part("#undo").disabled = !undo;
  part("#undo").title = `Undo ${undo ?? ""} (Ctrl+Z)`;
  part("#redo").disabled = !redo;
  part("#redo").title = `Redo ${redo ?? ""} (Ctrl+Shift+Z)`;
  part("#failure").hidden = !failure;
  part("#failure").textContent = failure;

  const reading = ready < 1 && !failure ? { title: "Reading the scene", done: 100 * ready, total: 100 } : null;
  showActivity(part("#activity"), activity ?? reading);
  showActivity(part("#save-activity"), activity);
}

function showActivity(element, activity) {
  element.hidden = !activity;
  if (activity) {
    const [title, bar] = element.children;
    title.textContent = activity.title;
    if (activity.total > 1) {
      bar.value = activity.done / activity.total;
    } else {
      bar.removeAttribute("value");
    }
  }
}

function showMessage(text) {
  const message = part("#message");
  message.textContent = text;
  message.hidden = false;
  clearTimeout(messageTimer);
  messageTimer = setTimeout(() => (message.hidden = true), MESSAGE_MS);
}

function onKey(event) {
  const key = event.key?.toLowerCase();
  const isTyping = event.target.matches("input[type=text], select") && key !== "escape";
  if (part("#saving").open || event.altKey || event.repeat) {
    return;
  }
  const shortcuts = isTyping ? {} : { z: event.shiftKey ? "#redo" : "#undo", y: "#redo" };
  shortcuts.s = "#save";
  const tabs = { l: "legend", t: "teach" };

  if (event.ctrlKey || event.metaKey) {
    if (shortcuts[key]) {
      event.preventDefault();
      part(shortcuts[key]).click();
    }
  } else if (!isTyping && tabs[key]) {
    openTab(tabs[key]);
  } else if (!isTyping && teaching.onKey(key)) {
    event.preventDefault();
  }
}

startLegend(viewer, connection);
startSaving(connection);
connection.addEventListener("state", showHeader);
connection.addEventListener("message", ({ detail }) => showMessage(detail));
for (const choice of [composite, ...channels]) {
  choice.addEventListener("change", () => loader.setBands(chosenBands()));
}
part("#legend-tab").addEventListener("click", () => openTab("legend"));
part("#teach-tab").addEventListener("click", () => openTab("teach"));
part("#undo").addEventListener("click", () => connection.act({ kind: "undo" }));
part("#redo").addEventListener("click", () => connection.act({ kind: "redo" }));
part("#save").addEventListener("click", openSaving);
addEventListener("keydown", onKey);
connection.start();
