// This keeps the dashboard up to date: it fetches the page again, and swaps in the parts that changed.
"use strict";

const RUNNING_MS = 1000;
const IDLE_MS = 3000;
const TIMEOUT_MS = 10000;

// A part is left alone while somebody is on one of its links, or selects text in it.
function isInUse(part) {
  const selection = getSelection();
  const isSelected = !selection.isCollapsed && selection.containsNode(part, true);
  return isSelected || part.querySelector(":focus-visible, a:hover");
}

async function refresh() {
  const response = await fetch(location.pathname, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (!response.ok) throw new Error(response.statusText);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  document.title = fresh.title;
  for (const part of document.querySelectorAll("[data-live]")) {
    const successor = fresh.getElementById(part.id);
    if (!part.isEqualNode(successor) && !isInUse(part)) part.replaceWith(successor);
  }
}

function scheduleRefresh() {
  setTimeout(async () => {
    if (!document.hidden) {
      const isAnswered = await refresh().then(() => true, () => false);
      document.getElementById("offline").hidden = isAnswered;
    }
    scheduleRefresh();
  }, document.querySelector("[data-running]") ? RUNNING_MS : IDLE_MS);
}

scheduleRefresh();
