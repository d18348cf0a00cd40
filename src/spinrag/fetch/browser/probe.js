// Runs before the scripts of a page. Tells when they are done, and what they have made.
(() => {
  const TIMER_MILLISECONDS = 5000; // a longer one is a time limit or a refresh, not a delay
  const MAX_ROUTES = 200;
  const VOID = /^(area|base|br|col|embed|frame|hr|img|input|link|meta|source|track|wbr)$/;
  const UNSHOWN = /^(script|style|noscript|template)$/;
  const EMPTIED = /^(iframe|noembed|noframes)$/;
  const served = location.href;

  // The only way out that is neither a request nor bound to the proxy.
  delete window.RTCPeerConnection;
  delete window.webkitRTCPeerConnection;

  const roots = new WeakMap(); // closed ones too
  const attachShadow = Element.prototype.attachShadow;
  Element.prototype.attachShadow = function (options) {
    const root = attachShadow.call(this, options);
    roots.set(this, root);
    return root;
  };

  const timers = new Set(); // that have yet to fire for the first time
  for (const kind of ["Timeout", "Interval"]) {
    const set = window["set" + kind], clear = window["clear" + kind];
    window["set" + kind] = (callback, delay, ...rest) => {
      if (typeof callback != "function" || delay > TIMER_MILLISECONDS)
        return set(callback, delay, ...rest);
      const id = set(() => (timers.delete(id), callback.apply(window, rest)), delay);
      timers.add(id);
      return id;
    };
    window["clear" + kind] = (id) => (timers.delete(id), clear(id));
  }

  // As they are shown: a shadow tree stands for the children of its host, and a slot for its nodes.
  function childrenOf(node) {
    const assigned = node instanceof HTMLSlotElement ? node.assignedNodes() : [];
    return assigned.length ? assigned : (roots.get(node) || node.shadowRoot || node).childNodes;
  }

  function isShown(element) {
    return !UNSHOWN.test(element.localName) || element.type == "application/ld+json";
  }

  // `enter` may give a function, which is called after the element's children.
  function walk(top, onText, enter) {
    const stack = [top];
    while (stack.length) {
      const node = stack.pop();
      if (typeof node == "function") node();
      else if (node instanceof Text) onText(node);
      else if (node instanceof Element && isShown(node)) {
        const leave = enter(node);
        if (leave) stack.push(leave);
        const children = EMPTIED.test(node.localName) ? [] : childrenOf(node);
        for (let i = children.length; i--; ) stack.push(children[i]);
      }
    }
  }

  const escaped = (text) =>
    text.replace(/&/g, "&amp;").replace(/</g, "&lt;").replace(/"/g, "&quot;");
  const ownPart = () => document.querySelector("main, [role=main]") || document.body;

  function startTag(element, anchor) {
    let tag = "<" + element.localName;
    if (anchor && /^h[1-6]$/.test(element.localName)) return `${tag} id="${anchor}">`;
    for (const { name, value } of element.attributes)
      if (!(anchor && name == "id")) tag += ` ${name}="${escaped(value)}"`;
    return tag + ">";
  }

  // A router may have moved the page to another folder, which its links are then relative to.
  function base() {
    const folder = (url) => new URL(".", url).href;
    const hasMoved = !document.querySelector("base[href]") && folder(served) != folder(location);
    return hasMoved ? `<base href="${escaped(location.href)}">` : "";
  }

  // With an anchor, this is a view: only what is inside `top`, and every heading leads to it.
  function markup(top, anchor) {
    const parts = [], own = ownPart();
    const onText = ({ data, parentNode }) =>
      parts.push(parentNode.localName == "script" ? data.replace(/</g, "\\u003c") : escaped(data));
    walk(top, onText, (element) => {
      if (anchor && element == top) return;
      parts.push(startTag(element, anchor) + (element == document.head ? base() : ""));
      if (VOID.test(element.localName)) return;
      return () => parts.push(`${element == own ? "<!--views-->" : ""}</${element.localName}>`);
    });
    return parts.join("").toWellFormed();
  }

  const visited = new Set();
  const probe = {
    state() {
      let characters = 0, elements = 0;
      walk(document.body, (text) => (characters += text.data.trim().length), () => void elements++);
      return `${+(timers.size > 0 || document.readyState == "loading")} ${characters} ${elements}`;
    },
    page() {
      if (!/^https?:$/.test(location.protocol)) throw new Error("this is no longer the page");
      return "<!doctype html>" + markup(document.documentElement);
    },
    view: (anchor) => markup(ownPart(), anchor),
    // A line for each hash route that is linked here: the route, and the text of its link.
    routes() {
      const here = location.href.split("#")[0], found = new Map();
      const plain = (hash) => hash.replace(/\?id=[^&]*$/, ""); // an anchor within a view
      visited.add(plain(location.hash) || "#/");
      walk(document.body, () => {}, (link) => {
        if (!(link instanceof HTMLAnchorElement) || found.size == MAX_ROUTES) return;
        const route = plain(link.hash);
        if (/^#(\/|!.)/.test(route) && link.href.split("#")[0] == here && route.length < 200)
          if (!visited.has(route) && !found.has(route))
            found.set(route, `${route} ${link.textContent.replace(/\s+/g, " ").slice(0, 200)}`);
      });
      return [...found.values()].join("\n").toWellFormed();
    },
    go: (route) => (location.hash = route),
  };
  Object.defineProperty(window, "__spinrag", { value: Object.freeze(probe) });
})();
