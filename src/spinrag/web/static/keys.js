// "/" goes to the search box; j and k go through the results or the list of URLs, and so do the
// arrows once there.
"use strict";

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input, select, textarea")) return;
  const box = document.querySelector(".spinrag-box input");
  const hits = [...document.querySelectorAll("a.hit, a.listed")];
  const step = { j: 1, k: -1, ...(hits.includes(event.target) && { ArrowDown: 1, ArrowUp: -1 }) }[event.key];

  if (event.key === "/" && box) {
    box.focus();
    box.select();
  } else if (step && hits.length) {
    // Tab may have moved the focus to another link of a result, or out of the results.
    const own = hits.findIndex((hit) => hit.closest("article, li").contains(event.target));
    const passed = hits.filter((hit) => hit.compareDocumentPosition(event.target) == Node.DOCUMENT_POSITION_FOLLOWING);
    const at = own >= 0 ? own + step : passed.length - (step < 0);
    const next = at < 0 ? box : (hits[at] ?? document.querySelector("[rel=next]"));
    next?.focus();
    next?.closest("article, li")?.scrollIntoView({ block: "nearest" });
  } else return;
  event.preventDefault();
});
