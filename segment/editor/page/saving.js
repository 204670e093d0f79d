// The dialog that writes the model, the answers and the map.

const dialog = document.querySelector("#saving");
const form = dialog.querySelector("form");
const outcome = document.querySelector("#saved");
const writeButton = document.querySelector("#write");

export function startSaving(connection) {
  form.elements.map.addEventListener("change", () => {
    form.querySelector("fieldset").disabled = !form.elements.map.checked;
  });
  document.querySelector("#close").addEventListener("click", () => dialog.close());
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    writeButton.disabled = true;
    showOutcome([]);
    try {
      const { outputs, notes } = await connection.save(finishing());
      showOutcome(["Wrote:", ...outputs, "", ...notes]);
    } catch (error) {
      showOutcome([error.message], true);
    }
    document.querySelector("#save-activity").hidden = true;
    writeButton.disabled = false;
    document.querySelector("#close").focus();
  });
}

export function openSaving() {
  if (!writeButton.disabled) {
    showOutcome([]);
  }
  dialog.showModal();
}

function finishing() {
  const { map, sieve, objects, polygons, confidence } = form.elements;
  if (!map.checked) {
    return null;
  }
  return {
    sieve: sieve.value.trim() || null,
    objects: objects.value.trim() || null,
    polygons: polygons.checked,
    confidence: confidence.checked,
  };
}

function showOutcome(lines, hasFailed = false) {
  outcome.textContent = lines.join("\n").trim();
  outcome.classList.toggle("failed", hasFailed);
}
