// Finding words in a text, and showing where they are.
const wordsOf = (text) => text.toLowerCase().split(/\s+/).filter(Boolean);

// A word matches where a word of the text starts with it. The corpus has both kinds of apostrophe.
function patternOf(words) {
  const literal = (word) => word.replace(/[.*+?^${}()|[\]\\]/g, "\\$&").replace(/['’]/g, "['’]");
  const longestFirst = [...words].sort((a, b) => b.length - a.length);
  return new RegExp(`(?<![\\p{L}\\p{N}])(${longestFirst.map(literal).join("|")})`, "iu");
}
const holds = (text, word) => patternOf([word]).test(text);

// `append` takes a string as text, so a story can never become markup.
function marked(text, words) {
  if (!words.length) return text;
  const parts = text.split(patternOf(words));
  const mark = (textContent) => Object.assign(document.createElement("mark"), { textContent });
  const fragment = document.createDocumentFragment();
  fragment.append(...parts.map((part, i) => (i % 2 ? mark(part) : part)));
  return fragment;
}
