// This shows suggestions under every form.spinrag-box, from the server that the form submits to.
// Other sites load this file too, so it leaves no global name behind.
(() => {
  "use strict";

  const PAUSE_MS = 60;

  function enhance(form, number) {
    const input = form.elements.q;
    const list = document.createElement("ul");
    let typed = input.value;
    let chosen = -1;
    let timer, request;

    list.id = `spinrag-suggestions-${number}`;
    list.setAttribute("role", "listbox");
    list.setAttribute("aria-label", "Suggestions");
    input.autocomplete = "off";
    input.setAttribute("role", "combobox");
    input.setAttribute("aria-autocomplete", "list");
    input.setAttribute("aria-controls", list.id);
    form.append(list);
    show([]);

    function option(text, index) {
      const item = document.createElement("li");
      const known = text.toLowerCase().startsWith(typed.toLowerCase()) ? typed.length : 0;
      const rest = document.createElement("b");
      rest.textContent = text.slice(known);
      item.append(text.slice(0, known), rest);
      item.id = `${list.id}-${index}`;
      item.setAttribute("role", "option");
      return item;
    }

    function show(suggestions) {
      list.replaceChildren(...suggestions.map(option));
      list.hidden = !suggestions.length;
      input.setAttribute("aria-expanded", !list.hidden);
      input.removeAttribute("aria-activedescendant");
      chosen = -1;
    }

    function cancel() {
      clearTimeout(timer);
      request?.abort();
    }

    function close() {
      cancel();
      show([]);
    }

    async function suggest() {
      request = new AbortController();
      const url = new URL("api/suggest", form.action);
      url.searchParams.set("q", typed);
      try {
        const response = await fetch(url, { signal: request.signal });
        show(response.ok ? await response.json() : []);
      } catch (error) {
        if (error.name !== "AbortError") show([]); // the form works without them
      }
    }

    // Moving past either end of the list restores what was typed.
    function move(step) {
      cancel();
      const items = [...list.children];
      chosen = ((chosen + 1 + step + items.length + 1) % (items.length + 1)) - 1;
      items.forEach((item, index) => item.setAttribute("aria-selected", index === chosen));
      input.setAttribute("aria-activedescendant", items[chosen]?.id ?? "");
      input.value = items[chosen]?.textContent ?? typed;
    }

    input.addEventListener("input", () => {
      cancel();
      typed = input.value;
      if (typed.trim()) timer = setTimeout(suggest, PAUSE_MS);
      else show([]);
    });
    input.addEventListener("keydown", (event) => {
      if (list.hidden || event.isComposing) return;
      if (event.key === "ArrowDown") move(1);
      else if (event.key === "ArrowUp") move(-1);
      else if (event.key === "Escape") {
        input.value = typed;
        close();
      } else return;
      event.preventDefault();
    });
    input.addEventListener("blur", close);
    form.addEventListener("submit", close);
    list.addEventListener("mousedown", (event) => event.preventDefault()); // keeps the focus
    list.addEventListener("click", (event) => {
      const item = event.target.closest("li");
      if (!item) return;
      input.value = item.textContent;
      form.requestSubmit();
    });
  }

  document.querySelectorAll("form.spinrag-box").forEach(enhance);
})();
