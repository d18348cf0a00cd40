"""A client-rendered application: one shell at every route, a script bundle and a JSON API."""

import json

SHELL = """<!doctype html><html lang="en"><head><meta charset="utf-8"><title>Shop</title>
<script defer src="/assets/bundle.js"></script></head><body>
<nav><a href="/">Home</a></nav><noscript>You need to enable JavaScript to run this app.</noscript>
<div id="root"></div></body></html>"""

BUNDLE = """
async function show() {
  const id = location.pathname.split("/")[2], root = document.getElementById("root");
  root.textContent = "Loading";
  const data = await (await fetch(id ? `/api/items/${id}` : "/api/items")).json();
  document.title = id ? data.name : "All items";
  root.innerHTML = id
    ? `<h1>${data.name}</h1><p>${data.text}</p>`
    : data.map((item) => `<p><a href="/items/${item.id}">${item.name}</a></p>`).join("");
}
addEventListener("click", (event) => {
  if (!event.target.href) return;
  event.preventDefault();
  history.pushState(null, "", event.target.href);
  show();
});
addEventListener("popstate", show);
show();
"""


def word_of(item: int) -> str:
    """Return a word that is in the text of this item alone, which only the API serves."""
    return "web" + "".join("bcdfghjklm"[int(digit)] + "o" for digit in f"{item:03}") + "x"


def files(items: int) -> dict[str, tuple[str, str]]:
    """Return the media type and the body at each path."""
    listed = [{"id": item, "name": f"Item {item}"} for item in range(items)]
    served = {
        "/": ("text/html", SHELL),
        "/assets/bundle.js": ("text/javascript", BUNDLE),
        "/api/items": ("application/json", json.dumps(listed)),
    }
    for item, entry in enumerate(listed):
        record = json.dumps({**entry, "text": f"This one is spun from {word_of(item)}."})
        served[f"/items/{item}"] = ("text/html", SHELL)
        served[f"/api/items/{item}"] = ("application/json", record)
    return served
