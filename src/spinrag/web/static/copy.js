// A copy may not steer this page. A link in it leads to our relay, which says where it went.
"use strict";

let frame = document.querySelector("iframe");
const address = frame?.src;

if (frame && location.hash) {
  // A new frame, as sending this one elsewhere would add to the history.
  const scrolled = Object.assign(frame.cloneNode(), { src: address + location.hash });
  frame.replaceWith(scrolled);
  frame = scrolled;
}

addEventListener("message", ({ data }) => {
  if (typeof data !== "string" || !data.startsWith("/copy?")) return;
  const view = new URL(data, location.origin);
  // Whoever reads the newest copy goes on to the newest.
  if (!new URLSearchParams(location.search).has("at")) view.searchParams.delete("at");
  // Either takes over the place that the relay has in the history.
  if (view.search === location.search) frame.contentWindow.location.replace(address + view.hash);
  else location.replace(view);
});
