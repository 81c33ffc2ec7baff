// The keys of the gene search: "/" goes there, the arrows choose a match, and Enter takes it or else the best one.
(() => {
  const EMPTY_AFTER_MS = 250; // Dash takes longer to empty the box than the gene takes to come, so that goes first
  const box = () => document.getElementById("search");
  const chosen = () => document.querySelector("#matches .chosen");

  function choose(row) {
    chosen()?.classList.remove("chosen");
    row?.classList.add("chosen");
    box().closest(".search").classList.toggle("choosing", Boolean(row));
  }

  function close() {
    choose(null);
    box().blur();
    setTimeout(empty, EMPTY_AFTER_MS);
  }

  function empty() {
    if (document.activeElement === box()) return;
    dash_clientside.set_props("search", { value: "" });
    dash_clientside.set_props("matches", { children: [] });
  }

  function step(by) {
    const rows = [...document.querySelectorAll("#matches button")];
    const at = Math.max(0, rows.indexOf(chosen()));
    choose(rows.at((at + by) % rows.length));
  }

  document.addEventListener("keydown", (event) => {
    if (event.target !== box()) {
      if (event.key !== "/" || event.target.matches("input:not([type=checkbox]):not([type=radio]), dialog *")) return;
      event.preventDefault();
      box().focus();
      return box().select();
    }
    if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      event.preventDefault();
      step(event.key === "ArrowDown" ? 1 : -1);
    } else if (event.key === "Enter" && chosen()) {
      chosen().click();
    } else if (event.key === "Enter" && box().value.trim()) {
      cellhood.search(box().value);
      close();
    } else if (event.key === "Escape") {
      close();
    } else {
      choose(null);
    }
  });

  // The list shows only while the box has the focus, so a click on it must not take the focus away.
  document.addEventListener("mousedown", (event) => event.target.closest("#matches") && event.preventDefault());
  document.addEventListener("click", (event) => event.target.closest("#matches button") && close());
})();
