"use strict";
// Spearman's ρ as stages/core/metrics.py has it, since only the page knows which rows are shown.
const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

function centredRanks(values) {
  const sorted = [...values].sort((a, b) => a - b);
  const last = new Map(sorted.map((value, place) => [value, place]));
  return values.map((value) => (sorted.indexOf(value) + last.get(value) - values.length + 1) / 2);
}

// NaN where either side is constant.
function spearman(first, second) {
  const [x, y] = [first, second].map(centredRanks);
  const product = (a, b) => mean(a.map((value, i) => value * b[i]));
  return product(x, y) / Math.sqrt(product(x, x) * product(y, y));
}
