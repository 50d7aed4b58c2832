// Finding words in a text, and showing where they are.
const wordsOf = (text) => text.toLowerCase().split(/\s+/).filter(Boolean);

// The corpus has both kinds of apostrophe.
const patternOf = (word) => word.replace(/[.*+?^${}()|[\]\\]/g, "\\$&").replace(/['’]/g, "['’]");
const holds = (text, word) => new RegExp(patternOf(word), "i").test(text);

// `append` takes a string as text, so a story can never become markup.
function marked(text, words) {
  if (!words.length) return text;
  const longestFirst = [...words].sort((a, b) => b.length - a.length);
  const parts = text.split(new RegExp(`(${longestFirst.map(patternOf).join("|")})`, "i"));
  const mark = (textContent) => Object.assign(document.createElement("mark"), { textContent });
  const fragment = document.createDocumentFragment();
  fragment.append(...parts.map((part, i) => (i % 2 ? mark(part) : part)));
  return fragment;
}
