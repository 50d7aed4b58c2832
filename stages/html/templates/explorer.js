"use strict";
const PAGE = 100;
const byId = (id) => document.getElementById(id);
const rows = JSON.parse(byId("data").textContent);
const predicted = (row) => row.predictions[byId("system").selectedIndex];
const error = (row) => Math.abs(predicted(row) - row.average);
const orders = {
  largest: (a, b) => error(b) - error(a),
  smallest: (a, b) => error(a) - error(b),
  homonym: (a, b) => a.homonym.localeCompare(b.homonym),
  prediction: (a, b) => predicted(b) - predicted(a),
};
let shown = PAGE;

// `append` takes a string as text, so a story can never become markup.
function addRow(body, cells) {
  const line = body.insertRow();
  for (const [content, className] of cells) {
    const cell = line.insertCell();
    cell.append(content);
    cell.className = className ?? "";
  }
}

function showStory(chosen) {
  const shared = ["homonym", "precontext", "sentence"];
  for (const field of shared) byId(`story-${field}`).textContent = chosen[field];
  byId("story-rows").replaceChildren();
  for (const row of rows) {
    if (row.split !== chosen.split || shared.some((field) => row[field] !== chosen[field])) continue;
    addRow(byId("story-rows"), [
      [row.ending || "(no ending)"],
      [row.judged_meaning],
      [row.choices.join(" "), "n"],
      [row.average.toFixed(2), "n"],
      [predicted(row).toFixed(2), row === chosen ? "n key" : "n"],
    ]);
  }
  byId("story").showModal();
}

function draw() {
  const homonym = byId("homonym").value.trim().toLowerCase();
  const matching = rows
    .filter((row) => row.split === byId("split").value && predicted(row) !== null)
    .filter((row) => row.homonym.toLowerCase().includes(homonym))
    .filter((row) => error(row) >= Number(byId("error").value))
    .sort(orders[byId("sort").value]);
  byId("rows").replaceChildren();
  for (const row of matching.slice(0, shown)) {
    const open = document.createElement("button");
    open.textContent = row.homonym;
    open.onclick = () => showStory(row);
    addRow(byId("rows"), [
      [open],
      [row.judged_meaning],
      [`${row.sentence} ${row.ending}`, "extra"],
      [row.average.toFixed(2), "n"],
      [predicted(row).toFixed(2), "n"],
      [error(row).toFixed(2), "n key"],
    ]);
  }
  byId("count").textContent = `${matching.length} rows. Choose a homonym to see its whole story.`;
  byId("more").hidden = shown >= matching.length;
}

document.querySelector(".controls").oninput = () => {
  shown = PAGE;
  draw();
};
byId("more").onclick = () => {
  shown += PAGE;
  draw();
};
draw();
