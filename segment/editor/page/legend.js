// The legend panel: isolating, naming, colouring, merging and splitting classes, and changing K.

const list = document.querySelector("#classes");
const template = document.querySelector("#class-row");
const kChoice = document.querySelector("#k");
const mergeButton = document.querySelector("#merge");
const splitButton = document.querySelector("#split");
const partsChoice = document.querySelector("#parts");

export function startLegend(viewer, connection) {
  let shownRevision = null;

  connection.addEventListener("state", () => {
    const { classes, revision, k, ks } = connection.state;
    const isRenumbered = list.children.length !== classes.length;
    while (list.children.length > classes.length) {
      list.lastElementChild.remove();
    }
    while (list.children.length < classes.length) {
      list.append(newRow(list.children.length + 1, viewer, connection));
    }
    classes.forEach((entry, at) => showArea(list.children[at], entry));
    if (revision !== shownRevision) {
      classes.forEach((entry, at) => showClass(list.children[at], entry));
      showK(k, ks);
    }
    if (isRenumbered) {
      untick();
      viewer.isolate(null);
    }
    shownRevision = revision;
  });

  viewer.addEventListener("isolate", () => {
    list.querySelectorAll(".isolate").forEach((button, at) => {
      button.ariaPressed = String(viewer.isolated === at + 1);
    });
  });
  list.addEventListener("change", enableTools);
  kChoice.addEventListener("change", () => connection.act({ kind: "choosek", k: Number(kChoice.value) }));
  mergeButton.addEventListener("click", () => {
    connection.act({ kind: "merge", values: ticked() });
    untick();
  });
  splitButton.addEventListener("click", () => {
    connection.act({ kind: "split", value: ticked()[0], parts: Number(partsChoice.value) || null });
    untick();
  });
}

function newRow(value, viewer, connection) {
  const row = template.content.firstElementChild.cloneNode(true);
  const [, color, name] = row.querySelectorAll("input");
  // A field's default value is the last that was sent or shown.
  const edit = async (input, action) => {
    const last = input.defaultValue;
    input.defaultValue = input.value;
    if (!(await connection.act({ ...action, value }))) {
      setUnlessSame(input, last);
    }
  };
  const rename = () => edit(name, { kind: "rename", name: name.value });
  const isChanged = () => name.value !== name.defaultValue;

  color.addEventListener("change", () => edit(color, { kind: "recolor", color: color.value }));
  name.addEventListener("change", () => isChanged() && rename());
  name.addEventListener("keydown", (event) => {
    if (event.key === "Escape") {
      name.value = name.defaultValue;
    } else if (event.key !== "Enter") {
      return;
    } else if (isChanged() || name.matches(".suggested")) {
      rename(); // Enter also accepts a suggestion.
    }
    event.preventDefault();
    row.querySelector(".isolate").focus(); // Leaving the field lets the editor's keys work again.
  });
  row.querySelector(".isolate").addEventListener("click", () => viewer.toggleIsolation(value));
  return row;
}

function showClass(row, entry) {
  const [tick, color, name] = row.querySelectorAll("input");
  setUnlessSame(color, entry.color);
  setUnlessSame(name, entry.name);
  name.classList.toggle("suggested", entry.suggested);
  name.title = `${entry.value} · ${entry.title}`;
  tick.ariaLabel = `Select ${entry.name}`;
  color.ariaLabel = `Colour of ${entry.name}`;
  name.ariaLabel = `Name of class ${entry.value}`;
  row.querySelector(".isolate").ariaLabel = `Show ${entry.name} alone`;
}

/** Put a new value in a field. The same one again must not wipe out what is being typed there. */
function setUnlessSame(input, value) {
  if (input.defaultValue !== value) {
    input.defaultValue = value;
    input.value = value;
  }
}

function showArea(row, entry) {
  row.querySelector(".area").textContent = entry.area;
  row.querySelector(".share").textContent = entry.share;
}

function showK(k, ks) {
  document.querySelector("#k-choice").hidden = ks.length < 2;
  kChoice.replaceChildren(...ks.map((option) => new Option(option, option, false, option === k)));
}

function ticks() {
  return [...list.querySelectorAll("[type=checkbox]")];
}

function ticked() {
  return ticks().flatMap((tick, at) => (tick.checked ? [at + 1] : []));
}

function untick() {
  for (const tick of ticks()) {
    tick.checked = false;
  }
  enableTools();
}

function enableTools() {
  mergeButton.disabled = ticked().length < 2;
  splitButton.disabled = ticked().length !== 1;
}
