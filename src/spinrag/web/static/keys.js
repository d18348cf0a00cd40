// "/" goes to the search box; j and k go through the results, and so do the arrows once there.
"use strict";

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input, select, textarea")) return;
  const box = document.querySelector(".spinrag-box input");
  const hits = [...document.querySelectorAll("a.hit")];
  const at = hits.indexOf(event.target);
  const step = { j: 1, k: -1, ...(at >= 0 && { ArrowDown: 1, ArrowUp: -1 }) }[event.key];

  if (event.key === "/" && box) {
    box.focus();
    box.select();
  } else if (step && hits.length) {
    const next = at + step < 0 ? box : (hits[at + step] ?? document.querySelector("[rel=next]"));
    next?.focus();
    next?.closest("article")?.scrollIntoView({ block: "nearest" });
  } else return;
  event.preventDefault();
});
