// The theme and the projector mode. They belong to the screen and not to the view, so links do not carry them.
(window.cellhood ??= {}).display = (() => {
  const root = document.documentElement;
  const darkSystem = matchMedia("(prefers-color-scheme: dark)");
  const isDark = () => (root.dataset.theme ? root.dataset.theme === "dark" : darkSystem.matches);
  const enlargement = () => (root.dataset.projector ? 1.3 : 1);

  function update() {
    for (const setting of ["theme", "projector"]) root.dataset[setting] = sessionStorage.getItem(setting) ?? "";
    document.getElementById("dark")?.setAttribute("aria-pressed", isDark());
    document.getElementById("projector")?.setAttribute("aria-pressed", enlargement() > 1);
    cellhood.maps?.redrawAll();
    cellhood.plots?.redrawAll();
  }

  document.addEventListener("click", ({ target }) => {
    if (target.id === "dark") sessionStorage.setItem("theme", isDark() ? "light" : "dark");
    else if (target.id === "projector") sessionStorage.setItem("projector", root.dataset.projector ? "" : "on");
    else return;
    update();
  });
  darkSystem.addEventListener("change", update);
  update();
  return { start: update, isDark, enlargement };
})();
