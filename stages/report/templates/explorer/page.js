const PAGE = 100;
const byId = (id) => document.getElementById(id);
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const { rows, systems, seeds } = JSON.parse(byId("data").textContent);
const controls = [...byId("controls").elements];
const dialog = byId("story");
// The address holds all the state, so that reload, Back and a pasted link work.
const DEFAULTS = { ...Object.fromEntries(controls.map((c) => [c.id, c.value])), shown: `${PAGE}`, story: "" };
const NOUNS = { beside: "system", sort: "order", error: "least error" };
let state, listed;

const rating = (row, system) => row.predictions[systems.indexOf(system)] ?? null;
// Rounded, since in floating point 5 − 4.2 is less than 0.8.
const distance = (a, b) => Math.round(Math.abs((a ?? NaN) - (b ?? NaN)) * 1e9) / 1e9;
const error = (row, system = state.system) => distance(rating(row, system), row.average);
const gap = (row) => distance(rating(row, state.system), rating(row, state.beside));
const fixed = (value, places = 2) => (Number.isFinite(value) ? value.toFixed(places).replace("-", "−") : "–");
const chosenSystems = () => [...new Set([state.system, state.beside])].filter(Boolean);
const chosenRow = () => rows.find((row) => row.split === state.split && row.id === state.story);
const ORDERS = {
  largest: (a, b) => error(b) - error(a),
  smallest: (a, b) => error(a) - error(b),
  disagreement: (a, b) => gap(b) - gap(a) || 0,
  homonym: (a, b) => a.homonym.localeCompare(b.homonym),
  prediction: (a, b) => rating(b, state.system) - rating(a, state.system),
};

function sayMissing(sentences) {
  Object.assign(byId("missing"), { textContent: sentences.join(" "), hidden: !sentences.length });
}

function readAddress() {
  state = { ...DEFAULTS, ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) };
  const missing = [];
  for (const control of controls) {
    const { id } = control;
    control.value = state[id];
    if (control.value === state[id]) continue;
    const instead = DEFAULTS[id] ? `, so it shows “${DEFAULTS[id]}” instead` : "";
    missing.push(`This file has no ${NOUNS[id] ?? id} “${state[id]}”${instead}.`);
    control.value = state[id] = DEFAULTS[id];
  }
  if (state.story && !chosenRow()) missing.push(`This file has no story “${state.story}” in ${state.split}.`);
  // An open story would cover the notice, and pass for the one that the link meant.
  if (missing.length) state.story = "";
  sayMissing(missing);
  draw();
}

function change(changes, isNewEntry) {
  Object.assign(state, changes);
  // The system is always named, since the default one changes with the leaderboard.
  const kept = Object.entries(state).filter(([key, value]) => key === "system" || value !== DEFAULTS[key]);
  const entry = { openedFromList: Boolean(changes.story) };
  history[isNewEntry ? "pushState" : "replaceState"](entry, "", `#${new URLSearchParams(kept)}`);
  sayMissing([]);
  draw();
}

// A column is its label, a function from a row to its content, and its classes.
function fill(prefix, shown, columns) {
  // A zero-width space lets a long name break at its underscores.
  const headings = columns.map(([label, , className = ""]) =>
    element("th", { textContent: label.replaceAll("_", "_\u200b"), className }),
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
  return [
    ["Human ± sd", (row) => `${fixed(row.average)} ± ${fixed(row.stdev, 1)}`, "n"],
    ...chosenSystems().map((system) => [system, (row) => fixed(rating(row, system)), "n name"]),
  ];
}

function drawStory() {
  const chosen = chosenRow();
  if (!chosen) return dialog.close();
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
  dialog.dataset.row = chosen.id;
  if (!dialog.open) dialog.showModal();
  dialog.querySelector(".chosen").scrollIntoView({ block: "nearest" });
}

function matching(rated) {
  const [homonym, words] = [state.homonym, state.search].map(wordsOf);
  const text = (row) => [row.homonym, row.precontext, row.sentence, row.ending, row.judged_meaning].join(" ");
  const exact = [homonym.join(" "), words.join(" "), ...words];
  const isExact = (row) => exact.includes(row.homonym.toLowerCase()) || words.includes(row.id.toLowerCase());
  return rated
    .filter((row) => Object.entries(row.slices).every(([by, name]) => [name, ""].includes(state[by])))
    .filter((row) => homonym.every((word) => holds(row.homonym, word)))
    .filter((row) => words.every((word) => row.id.toLowerCase() === word || holds(text(row), word)))
    .filter((row) => error(row) >= Number(state.error))
    .sort((a, b) => isExact(b) - isExact(a) || ORDERS[state.sort](a, b));
}

function scoreOf(system, found) {
  const place = systems.indexOf(system);
  const ratings = found.map((row) => row.predictions[place]);
  if (ratings.includes(null)) return `${system} has no ${state.split} predictions.`;
  const rho = spearman(ratings, found.map((row) => row.average));
  const accuracy = mean(found.map((row) => row.right[place]));
  const scores = { combined: (rho + accuracy) / 2, ρ: rho, accuracy };
  const parts = Object.entries(scores).map(([name, value]) => `${name} ${fixed(value, 3)}`);
  return `${system}${seeds[place] === null ? "" : ` at seed ${seeds[place]}`}: ${parts.join(", ")}`;
}

function drawSummary(rated, found) {
  const isPaired = chosenSystems().length > 1;
  const sentences = [`${found.length} of ${rated.length} ${state.split} rows.`];
  if (isPaired) sentences.push(`Filtering and sorting by error use ${state.system}'s.`);
  if (!isPaired && state.sort === "disagreement") sentences.push("Choose a system to set beside it.");
  else if (found.length) sentences.push("Choose a homonym to see its whole story.");
  byId("count").textContent = rated.length ? sentences.join(" ") : `${state.system} has no ${state.split} predictions.`;
  const scored = found.length ? chosenSystems() : [];
  byId("scores").replaceChildren(...scored.map((system) => element("li", { textContent: scoreOf(system, found) })));
}

function opener(row, words) {
  const button = element("button", { value: row.id, onclick: () => change({ story: row.id }, true) });
  button.append(marked(row.homonym, [...words, ...wordsOf(state.homonym)]));
  return button;
}

function drawList() {
  const rated = rows.filter((row) => row.split === state.split && rating(row, state.system) !== null);
  const [found, words, shown] = [matching(rated), wordsOf(state.search), Number(state.shown) || PAGE];
  // The precontext is long, so it is shown only where a word matched in it.
  const before = (row) => (words.some((word) => holds(row.precontext, word)) ? row.precontext : "…");
  fill("", found.slice(0, shown), [
    ["Homonym", (row) => opener(row, words), "bare"],
    ["Id", (row) => marked(row.id, words.filter((word) => word === row.id.toLowerCase())), "n"],
    ["Sense", (row) => marked(row.judged_meaning, words), "whole"],
    ["Story", (row) => marked(`${before(row)} ${row.sentence} ${row.ending}`, words), "whole"],
    ...ratingColumns(),
    ...chosenSystems().map((system) => [`Error of ${system}`, (row) => fixed(error(row, system)), "n key"]),
    ...(chosenSystems().length > 1 ? [["Gap between systems", (row) => fixed(gap(row)), "n key"]] : []),
  ]);
  drawSummary(rated, found);
  byId("more").hidden = shown >= found.length;
}

function draw() {
  // Opening or closing a story leaves the list alone, and so the reader's place in it.
  const wanted = JSON.stringify({ ...state, story: "" });
  if (wanted !== listed) drawList();
  listed = wanted;
  drawStory();
}

dialog.onclose = () => {
  if (dialog.open) return;
  [...byId("rows").querySelectorAll("button")].find((button) => button.value === dialog.dataset.row)?.focus();
  // Closing undoes the entry that opening made, so that Back does not open the story again.
  if (state.story && history.state?.openedFromList) history.back();
  else if (state.story) change({ story: "" }, false);
};
byId("controls").oninput = ({ target }) =>
  change({ [target.id]: target.value, shown: DEFAULTS.shown }, target instanceof HTMLSelectElement);
byId("controls").onsubmit = (event) => event.preventDefault();
byId("more").onclick = () => change({ shown: `${(Number(state.shown) || PAGE) + PAGE}` }, false);
for (const event of ["popstate", "pageshow"]) addEventListener(event, readAddress);
readAddress();
