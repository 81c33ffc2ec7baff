// The maps: a canvas each, under a transparent plotly frame that handles pan and zoom. All share cells and camera.
(window.cellhood ??= {}).maps = (() => {
  const MARGIN = 1.1;
  const FOCUS_MARGIN = 1.5;
  const HOVER_PIXELS = 12;
  const darkTheme = matchMedia("(prefers-color-scheme: dark)");
  const maps = new Map();
  let cells = null;
  let style = {};
  let focus = null; // the corners of the cells that the scene is about
  let camera = null; // the centre, and the zoom relative to the view that just fits

  const bytes = (text) => {
    const letters = atob(text);
    const array = new Uint8Array(letters.length);
    for (let at = 0; at < letters.length; at++) array[at] = letters.charCodeAt(at);
    return array;
  };

  function setCells({ xy: encoded }) {
    const xy = new Float32Array(bytes(encoded).buffer);
    const [low, high] = [[Infinity, Infinity], [-Infinity, -Infinity]];
    xy.forEach((value, at) => {
      if (!Number.isFinite(value)) return;
      low[at % 2] = Math.min(low[at % 2], value);
      high[at % 2] = Math.max(high[at % 2], value);
    });
    const home = { x: (low[0] + high[0]) / 2, y: (low[1] + high[1]) / 2, zoom: 1 };
    const [width, height] = [0, 1].map((axis) => (high[axis] - low[axis]) * MARGIN || 1);
    cells = { xy, count: xy.length / 2, order: cellhood.paint.shuffled(xy.length / 2), home, width, height };
  }

  function over([left, bottom, right, top]) {
    const zoom = Math.min(cells.width / (right - left), cells.height / (top - bottom)) / FOCUS_MARGIN;
    return { x: (left + right) / 2, y: (bottom + top) / 2, zoom: Math.min(Math.max(zoom, 1), 20) };
  }

  /** Takes the parts whose names start with @, without it. */
  function update(parts) {
    if (parts.cells) setCells(parts.cells);
    const focusMoved = parts.focus && `${parts.focus.box}` !== `${focus}`;
    if (parts.focus) focus = parts.focus.box;
    if (focusMoved || parts.cells) camera = focus ? over(focus) : cells.home;
    if (parts.style) style = { ...parts.style, lit: parts.style.lit && bytes(parts.style.lit) };
    for (const [name, layer] of Object.entries(parts)) {
      if (!name.startsWith("map-")) continue;
      const map = maps.get(name) ?? create(name);
      map.layer = { ...layer, codes: bytes(layer.codes) };
      map.element.setAttribute("aria-label", layer.label);
    }
    if (parts.cells) hideTip();
    for (const [name, map] of maps) if (parts.cells || parts.style || focusMoved || parts[name]) redraw(map);
  }

  function create(name) {
    const element = document.getElementById(`${name}-body`);
    element.role = "img";
    const add = (tag, className) => element.appendChild(Object.assign(document.createElement(tag), { className }));
    const map = { element, canvas: add("canvas", ""), ring: add("div", "ring"), frame: add("div", "frame") };
    const reset = Object.assign(add("button", "button reset"), { textContent: "Reset zoom", onclick: goHome });
    map.reset = reset;
    maps.set(name, map);
    new ResizeObserver(() => {
      for (const each of maps.values()) if (each.size !== sizeOf(projection(each))) redraw(each);
    }).observe(element);
    element.addEventListener("pointerenter", () => alignFrame(map));
    element.addEventListener("pointermove", (event) => {
      if (event.buttons) return hideTip();
      alignFrame(map);
      hover(map, event);
    });
    element.addEventListener("pointerleave", hideTip);
    map.frame.addEventListener("pointerdown", (down) => {
      // plotly covers the page while the button is down, so the release never reaches the map.
      const release = (up) => Math.hypot(up.clientX - down.clientX, up.clientY - down.clientY) < 4 && cellhood.pick(cellAt(map, down));
      if (down.button === 0) addEventListener("pointerup", release, { once: true });
    });
    return map;
  }

  /** Where the origin lies in a map, the CSS pixels to a unit, and a cell's radius. Both axes have the same scale. */
  function projection({ element: { clientWidth: width, clientHeight: height } }) {
    // The smallest map sets the scale of all, since a long title can leave one less room.
    const fits = [...maps.values()].map(({ element }) => Math.min(element.clientWidth / cells.width, element.clientHeight / cells.height));
    const fit = Math.min(...fits.filter(Boolean));
    const scale = fit * camera.zoom;
    const room = Math.sqrt((cells.width * cells.height) / cells.count) * fit;
    const radius = Math.min(5, 0.27 * room * Math.sqrt(camera.zoom));
    return { width, height, fit, scale, radius, left: width / 2 - camera.x * scale, top: height / 2 + camera.y * scale };
  }

  const sizeOf = ({ width, height, scale }) => `${width} ${height} ${scale}`;

  function redraw(map) {
    const { width, height, radius, scale, left, top } = projection(map);
    map.size = sizeOf({ width, height, scale });
    if (!width || !height || map.layer.codes.length !== cells.count) return;
    const ratio = devicePixelRatio;
    Object.assign(map.canvas, { width: Math.round(width * ratio), height: Math.round(height * ratio) });
    const { codes, isRamp, crosses, spotlight } = map.layer;
    const theme = (name) => getComputedStyle(map.element).getPropertyValue(name).trim();
    cellhood.paint.draw(map.canvas, {
      crosses,
      spotlight,
      ratio,
      ink: theme("--text"),
      xy: cells.xy,
      order: style.highOnTop && isRamp ? cellhood.paint.highOnTop(cells.order, codes) : cells.order,
      codes,
      table: cellhood.paint.palette(map.layer, darkTheme.matches ? "dark" : "light"),
      lit: style.lit,
      background: theme("--panel"),
      radius: Math.max(0.5, radius * ratio),
      left: left * ratio,
      top: top * ratio,
      scale: scale * ratio,
    });
    map.reset.hidden = camera === cells.home;
  }

  function move(to) {
    camera = to;
    hideTip();
    maps.forEach(redraw);
  }

  function zoomToSpotlight() {
    const shown = [...maps.values()].filter(({ element }) => element.clientWidth);
    const lit = shown.flatMap(({ layer: { spotlight } }) => (spotlight ? [spotlight.centre, ...spotlight.cells] : []));
    const [xs, ys] = [0, 1].map((axis) => lit.map((cell) => cells.xy[2 * cell + axis]).filter(Number.isFinite));
    if (xs.length) move(over([Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)]));
  }

  const goHome = () => move(cells.home);

  /** A frame is needed only under the pointer, so it is made and brought up to date there. */
  function alignFrame(map) {
    const { width, height, scale, left, top } = projection(map);
    const wanted = [width, height, scale, left, top].join();
    if (!window.Plotly || !width || map.aligned === wanted) return;
    const isNew = !map.aligned;
    map.aligned = wanted;
    const layout = {
      width,
      height,
      xaxis: { visible: false, range: [-left / scale, (width - left) / scale] },
      yaxis: { visible: false, range: [(top - height) / scale, top / scale] },
      margin: { l: 0, r: 0, t: 0, b: 0 },
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
      dragmode: "pan",
      hovermode: false,
    };
    const config = { scrollZoom: true, displayModeBar: false, doubleClick: false, showTips: false };
    Plotly.react(map.frame, [{ x: [], y: [] }], layout, config);
    if (!isNew) return;
    map.frame.on("plotly_relayouting", (ranges) => follow(map, ranges));
    map.frame.on("plotly_doubleclick", goHome);
  }

  function follow(map, ranges) {
    const ends = ["xaxis.range[0]", "xaxis.range[1]", "yaxis.range[0]", "yaxis.range[1]"].map((end) => ranges[end]);
    if (!ends.every(Number.isFinite)) return;
    const { width, fit } = projection(map);
    move({ x: (ends[0] + ends[1]) / 2, y: (ends[2] + ends[3]) / 2, zoom: width / (ends[1] - ends[0]) / fit });
    const { height, scale, left, top } = projection(map);
    map.aligned = [width, height, scale, left, top].join();
  }

  /** A cell's place and radius in a map, in CSS pixels. */
  function locate(name, cell) {
    const { scale, left, top, radius } = projection(maps.get(name));
    return [left + cells.xy[2 * cell] * scale, top - cells.xy[2 * cell + 1] * scale, radius];
  }

  function cellAt(map, { clientX, clientY }) {
    const { scale, left, top } = projection(map);
    const box = map.element.getBoundingClientRect();
    const [x, y] = [(clientX - box.left - left) / scale, (top - clientY + box.top) / scale];
    let [nearest, least] = [null, (HOVER_PIXELS / scale) ** 2];
    for (let cell = 0; cell < cells.count; cell++) {
      const gap = (cells.xy[2 * cell] - x) ** 2 + (cells.xy[2 * cell + 1] - y) ** 2;
      if (gap < least) [nearest, least] = [cell, gap];
    }
    return nearest;
  }

  function hover(map, { clientX, clientY }) {
    const nearest = cellAt(map, { clientX, clientY });
    if (nearest === null || !cellhood.describe(nearest)) return hideTip();
    for (const [name, { ring }] of maps) {
      const [ringX, ringY] = locate(name, nearest);
      Object.assign(ring.style, { left: `${ringX}px`, top: `${ringY}px` });
    }
    const flip = (position, room) => (position > room * 0.7 ? "calc(-100% - 14px)" : "14px");
    const translate = `${flip(clientX, innerWidth)} ${flip(clientY, innerHeight)}`;
    Object.assign(document.getElementById("tip").style, { left: `${clientX}px`, top: `${clientY}px`, translate });
    document.body.classList.add("hovering");
  }

  const hideTip = () => document.body.classList.remove("hovering");

  darkTheme.addEventListener("change", () => maps.forEach(redraw));
  return { update, locate, hideTip, zoomToSpotlight };
})();
