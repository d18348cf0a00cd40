// A cached copy may not navigate this page. Its links lead to relay.html, which posts their target.
"use strict";

let frame = document.querySelector("iframe");
const address = frame?.src;

if (frame && location.hash) {
  // The frame is replaced, because navigating it would add an entry to the history.
  const scrolled = Object.assign(frame.cloneNode(), { src: address + location.hash });
  frame.replaceWith(scrolled);
  frame = scrolled;
}

addEventListener("message", ({ data }) => {
  if (typeof data !== "string" || !data.startsWith("/copy?")) return;
  const view = new URL(data, location.origin);
  // A link in the newest copy of a page leads to the newest copy of its target.
  if (!new URLSearchParams(location.search).has("at")) view.searchParams.delete("at");
  // Both calls replace the relay page's entry in the history.
  if (view.search === location.search) frame.contentWindow.location.replace(address + view.hash);
  else location.replace(view);
});
