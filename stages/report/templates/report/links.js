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
addEventListener("click", (click) => {
  const link = click.target.closest('a[href^="explorer.html"]');
  if (!link || click.ctrlKey || click.metaKey || click.shiftKey) return;
  click.preventDefault();
  const probe = Object.assign(document.createElement("object"), { width: 0, height: 0 });
  const go = (address) => () => {
    probe.remove();
    location.href = address;
  };
  Object.assign(probe, { onload: go(link.href), onerror: go("#explorer"), data: "explorer.html" });
  link.after(probe);
});
