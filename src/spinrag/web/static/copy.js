// A cached copy may not navigate this page. Its links lead to relay.html, which posts their target.
"use strict";

const frame = document.querySelector("iframe");

// Unlike setting `src`, this adds no entry to the history.
const showFragment = (hash) => frame.contentWindow.location.replace(frame.src + hash);

if (frame && location.hash) {
  // A sandboxed frame learns its size only once this page has been drawn. If it scrolled to the
  // fragment before that, it would stop at the wrong place.
  const afterDrawing = (action) => requestAnimationFrame(() => requestAnimationFrame(action));
  addEventListener("load", () => afterDrawing(() => showFragment(location.hash)));
}

addEventListener("message", ({ data }) => {
  if (typeof data !== "string" || !data.startsWith("/copy?")) return;
  const view = new URL(data, location.origin);
  // A link in the newest copy of a page leads to the newest copy of its target.
  if (!new URLSearchParams(location.search).has("at")) view.searchParams.delete("at");
  // Both calls replace the relay page's entry in the history.
  if (view.search === location.search) showFragment(view.hash);
  else location.replace(view);
});
