// The plots. plotly.js is large, so it loads after the first map is drawn.
(window.cellhood ??= {}).plots = (() => {
  const CONFIG = { displayModeBar: false, doubleClick: false, showTips: false };
  const plots = new Map();
  let loading = null;

  function load() {
    return new Promise((onload) => {
      const onerror = () => (loading = null); // try again with the next answer
      const script = Object.assign(document.createElement("script"), { src: "plotly.js", onload, onerror });
      requestAnimationFrame(() => setTimeout(() => document.head.append(script)));
    }).then(() => plots.forEach(redraw));
  }

  /** Takes the parts whose names start with @, without it. */
  function update(parts) {
    for (const [name, figure] of Object.entries(parts)) {
      if (name.startsWith("plot-")) redraw(Object.assign(plots.get(name) ?? create(name), { figure }));
    }
    if (parts.cells || plots.size) loading ??= load();
  }

  function create(name) {
    const holder = document.getElementById(`${name}-body`);
    const plot = { holder, element: holder.appendChild(document.createElement("div")) };
    plots.set(name, plot);
    new ResizeObserver(() => {
      if (plot.size !== `${holder.clientWidth} ${holder.clientHeight}`) redraw(plot);
    }).observe(holder);
    return plot;
  }

  function redraw(plot) {
    const { element, figure, holder: { clientWidth: width, clientHeight: height } } = plot;
    plot.size = `${width} ${height}`;
    if (!window.Plotly || width < 10 || height < 10) return;
    const isNew = !element.on;
    Plotly.react(element, figure.data, { ...figure.layout, width, height }, CONFIG);
    if (!isNew) return;
    element.on("plotly_click", ({ points: [{ customdata }] }) => {
      if (!Array.isArray(customdata)) return;
      if (customdata[0] === "select") cellhood.toggle(...customdata);
      else cellhood.change(Object.fromEntries([customdata]));
    });
    element.on("plotly_selected", (brushed) => {
      if (!brushed?.range) return;
      const ranks = brushed.points.map((point) => point.customdata);
      const select = `ranks:${Math.min(...ranks)}:${Math.max(...ranks)}:${plot.figure.layout.meta.brush}`;
      cellhood.change({ select: ranks.length ? select : "" });
      // The answer colours the selected points; plotly's own outline and fading would outlive it.
      Plotly.update(element, { selectedpoints: null }, { selections: [] });
    });
  }

  return { update };
})();
