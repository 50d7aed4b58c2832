"use strict";
function openTarget() {
  const target = document.getElementById(decodeURIComponent(location.hash.slice(1)));
  if (target instanceof HTMLDetailsElement) {
    target.open = true;
    target.scrollIntoView();
  }
}
addEventListener("hashchange", openTarget);
openTarget();

// A page on disk may not fetch its neighbour, but it may embed it, and so learn whether it is there.
document.getElementById("to-explorer").onclick = (click) => {
  if (click.ctrlKey || click.metaKey || click.shiftKey) return;
  click.preventDefault();
  const probe = Object.assign(document.createElement("object"), { width: 0, height: 0 });
  const go = (address) => () => {
    probe.remove();
    location.href = address;
  };
  Object.assign(probe, { onload: go("explorer.html"), onerror: go("#explorer"), data: "explorer.html" });
  document.body.append(probe);
};
