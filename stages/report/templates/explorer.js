"use strict";
const PAGE = 100;
const byId = (id) => document.getElementById(id);
const { rows, systems } = JSON.parse(byId("data").textContent);
const controls = [...byId("controls").elements];
// The address holds all the state, so that reload, Back and a pasted link work.
const DEFAULTS = { ...Object.fromEntries(controls.map((c) => [c.id, c.value])), shown: `${PAGE}`, story: "" };
let state;

const rating = (row, system) => row.predictions[systems.indexOf(system)] ?? null;
const error = (row) => Math.abs(rating(row, state.system) - row.average);
const disagreement = (row) => Math.abs(rating(row, state.system) - (rating(row, state.beside) ?? NaN));
const fixed = (value) => (value === null || Number.isNaN(value) ? "–" : value.toFixed(2));
const ORDERS = {
  largest: (a, b) => error(b) - error(a),
  smallest: (a, b) => error(a) - error(b),
  disagreement: (a, b) => disagreement(b) - disagreement(a) || 0,
  homonym: (a, b) => a.homonym.localeCompare(b.homonym),
  prediction: (a, b) => rating(b, state.system) - rating(a, state.system),
};

function readAddress() {
  state = { ...DEFAULTS, ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) };
  for (const control of controls) {
    control.value = state[control.id];
    if (control.value !== state[control.id]) control.value = state[control.id] = DEFAULTS[control.id];
  }
  draw();
}

function change(changes, newEntry) {
  Object.assign(state, changes);
  // The system is always named, since the default one changes with the leaderboard.
  const kept = Object.entries(state).filter(([key, value]) => key === "system" || value !== DEFAULTS[key]);
  history[newEntry ? "pushState" : "replaceState"](null, "", `#${new URLSearchParams(kept)}`);
  draw();
}

// `append` takes a string as text, so a story can never become markup.
function fill(prefix, shown, columns) {
  const headings = columns.map(([textContent, , className = ""]) =>
    Object.assign(document.createElement("th"), { textContent, className }),
  );
  byId(`${prefix}headings`).replaceChildren(...headings);
  byId(`${prefix}rows`).replaceChildren();
  for (const row of shown) {
    const line = byId(`${prefix}rows`).insertRow();
    line.classList.toggle("chosen", prefix !== "" && row.id === state.story);
    for (const [label, content, className = ""] of columns) {
      const cell = Object.assign(line.insertCell(), { className });
      cell.dataset.label = label;
      cell.append(content(row));
    }
  }
}

function ratingColumns() {
  const chosen = [state.system, state.beside].filter(Boolean);
  return [
    ["Human", (row) => fixed(row.average), "n"],
    ...chosen.map((system) => [system, (row) => fixed(rating(row, system)), "n name"]),
  ];
}

function opener(row) {
  const button = Object.assign(document.createElement("button"), { textContent: row.homonym });
  button.onclick = () => change({ story: row.id }, true);
  return button;
}

function drawStory() {
  const chosen = rows.find((row) => row.split === state.split && row.id === state.story);
  if (!chosen) return byId("story").close();
  const shared = ["homonym", "precontext", "sentence"];
  for (const field of shared) byId(`story-${field}`).textContent = chosen[field];
  const same = rows.filter((row) => ["split", ...shared].every((field) => row[field] === chosen[field]));
  fill("story-", same, [
    ["Ending", (row) => row.ending || "(no ending)", "whole"],
    ["Sense", (row) => row.judged_meaning, "whole"],
    ["Id", (row) => row.id, "n"],
    ["Ratings", (row) => (row.choices ?? []).join(" "), "n"],
    ...ratingColumns(),
  ]);
  if (!byId("story").open) byId("story").showModal();
}

function draw() {
  const [homonym, search] = [state.homonym, state.search].map((text) => text.trim().toLowerCase());
  const text = (row) => [row.precontext, row.sentence, row.ending, row.judged_meaning].join(" ");
  const rated = rows.filter((row) => row.split === state.split && rating(row, state.system) !== null);
  const matching = rated
    .filter((row) => row.homonym.toLowerCase().includes(homonym))
    .filter((row) => row.id.toLowerCase() === search || text(row).toLowerCase().includes(search))
    .filter((row) => error(row) >= Number(state.error))
    .sort(ORDERS[state.sort]);
  const shown = Number(state.shown) || PAGE;
  fill("", matching.slice(0, shown), [
    ["Homonym", opener, "bare"],
    ["Id", (row) => row.id, "n"],
    ["Sense", (row) => row.judged_meaning, "whole"],
    ["Sentence and ending", (row) => `${row.sentence} ${row.ending}`, "whole"],
    ...ratingColumns(),
    ["Error", (row) => fixed(error(row)), "n key"],
    ...(state.beside ? [["Apart", (row) => fixed(disagreement(row)), "n key"]] : []),
  ]);
  const needsOther = state.sort === "disagreement" && !state.beside;
  byId("count").textContent = !rated.length
    ? `${state.system} has no ${state.split} predictions.`
    : `${matching.length} rows. Choose ${needsOther ? "a system to set beside it" : "a homonym to see its whole story"}.`;
  byId("more").hidden = shown >= matching.length;
  drawStory();
}

byId("controls").oninput = ({ target }) =>
  change({ [target.id]: target.value, shown: DEFAULTS.shown }, target instanceof HTMLSelectElement);
byId("controls").onsubmit = (event) => event.preventDefault();
byId("more").onclick = () => change({ shown: `${(Number(state.shown) || PAGE) + PAGE}` }, false);
byId("story").onclose = () => state.story && !byId("story").open && change({ story: "" }, true);
for (const event of ["popstate", "pageshow"]) addEventListener(event, readAddress);
readAddress();
