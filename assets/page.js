// Keeps the view state, which is the address's query, and asks the server for its picture.
// Only one request is out at a time: answers cannot overtake each other, and a drag repaints as fast as they come.
Object.assign((window.cellhood ??= {}), (() => {
  const PATIENCE_MS = 2000;
  const setProps = (id, props) => dash_clientside.set_props(id, props);
  const visitor = Math.random().toString(36).slice(2);
  const have = {}; // the digest of each part on the page
  const controls = {}; // each control's last known value, to tell an edit from the echo of an answer
  const cancelled = new Set();
  const steps = {}; // for sliders that move over a list of values
  let stage = { areas: [] };
  let query = new URLSearchParams(location.search);
  let settled = null; // the state before the latest edits, from which the server tells what they outdate
  let unsent = null; // what the next request adds to the state; null if nothing is new
  let outstanding = null;
  let serial = 0;
  let timer = null;
  let mostChecks = 10;
  let shown = null; // the address of the picture, unless it waits for a job
  let lastEdit = null;
  let hovered = null;

  function ask(extras = {}) {
    unsent = { ...unsent, ...extras };
    if (!outstanding) send();
  }

  /** "asking" while a request is out, "waiting" while its job runs, "offline" without a server. */
  function flag(name, isOn) {
    document.body.classList.toggle(name, isOn);
    document.getElementById("stage").classList.toggle("stale", document.body.matches(".asking, .waiting, .offline"));
  }

  const common = () => ({ address: query.toString(), visitor, cancelled: [...cancelled] });

  function send() {
    const has_picture = stage.areas.length > 0;
    outstanding = { ...common(), ...unsent, before: settled, serial: ++serial, is_poll: !unsent, has_picture, have: { ...have } };
    if (unsent) flag("asking", true);
    unsent = null;
    setProps("request", { data: outstanding });
    clearTimeout(timer);
    timer = setTimeout(checkServer, PATIENCE_MS);
  }

  /** Dash does not say when a request fails. Wait for a slow server; ask again once a lost one is back. */
  async function checkServer(checks = 0) {
    const request = outstanding;
    const isUp = await fetch("healthz").then((response) => response.ok, () => false);
    if (outstanding !== request) return;
    const wasDown = document.body.classList.contains("offline");
    flag("offline", !isUp);
    if (isUp && (wasDown || checks >= mostChecks)) {
      if (!wasDown) mostChecks *= 4; // it may only be slow, and a new request discards the answer to the old one
      unsent = { search: request.search, retry: request.retry, ...unsent };
      return send();
    }
    timer = setTimeout(checkServer, PATIENCE_MS, checks + 1);
  }

  function receive(answer) {
    if (answer.serial !== outstanding?.serial) return;
    clearTimeout(timer);
    const isLatest = !unsent;
    const genes = (address) => new URLSearchParams(address).getAll("gene");
    if (outstanding.search && `${genes(query)}` === `${genes(outstanding.address)}`) put("gene", genes(answer.address));
    outstanding = null;
    show(answer, isLatest);
    if (!isLatest) return send();
    query = new URLSearchParams(answer.address);
    settled = answer.address;
    remember(answer.address);
    for (const name of ["asking", "offline"]) flag(name, false);
    if (answer.pollAfter) timer = setTimeout(send, answer.pollAfter);
  }

  function show({ address, parts, waiting }, isLatest) {
    const drawing = {};
    for (const [name, [digest, json]] of Object.entries(parts)) {
      const isControl = name.startsWith("control-");
      if (isControl && !isLatest) continue; // the user has moved on, perhaps with this very control
      const { steps: values, ...props } = JSON.parse(json);
      have[name] = digest;
      if (values) steps[name] = values;
      if (isControl && "value" in props) controls[name] = JSON.stringify(props.value);
      if (name.startsWith("@")) drawing[name.slice(1)] = props;
      else setProps(name, props);
    }
    const view = new URLSearchParams(address).get("view");
    for (const button of document.querySelectorAll("nav button")) button.ariaPressed = button.id === `view-${view}`;
    if (drawing.controls) showControls(drawing.controls.shown);
    if (drawing.stage) arrange((stage = drawing.stage));
    flag("waiting", waiting);
    if (shown !== address) cellhood.maps.hideTip();
    shown = waiting ? null : address;
    cellhood.maps.update(drawing);
    cellhood.plots.update(drawing);
  }

  function showControls(names) {
    for (const field of document.querySelectorAll(".field")) field.classList.toggle("shown", names.includes(field.dataset.name));
  }

  /** Done here and not through React, so that the panels have their new sizes before anything is drawn in them. */
  function arrange({ grid, areas, clickable, tallLegends, standsIn }) {
    const element = document.getElementById("stage");
    element.style.gridTemplate = grid;
    element.dataset.areas = areas.join(" ");
    element.classList.toggle("clickable", clickable);
    element.classList.toggle("stand-in", standsIn);
    element.classList.toggle("tall-legends", tallLegends);
    for (const panel of element.querySelectorAll(".panel")) panel.classList.toggle("shown", areas.includes(panel.style.gridRowStart));
  }

  /** One history entry for each step; a run of edits to one control, such as a drag, is one step. */
  let pendingAddress = null;
  function remember(address) {
    clearTimeout(pendingAddress);
    if (location.search === `?${address}`) return;
    if (lastEdit?.isNewStep) {
      lastEdit.isNewStep = false;
      history.pushState(null, "", `?${address}`);
    } else {
      // Browsers limit how often the address may change.
      pendingAddress = setTimeout(() => history.replaceState(null, "", `?${address}`), 150);
    }
  }

  function put(field, value) {
    query.delete(field);
    for (const item of [value ?? ""].flat()) if (item !== "") query.append(field, item);
  }

  function change(changes, control = null) {
    for (const [field, value] of Object.entries(changes)) put(field, value);
    if (!control || control !== lastEdit?.control) lastEdit = { control, isNewStep: true };
    ask("gene" in changes ? { search: "" } : {});
  }

  function toggle(field, value) {
    change({ [field]: query.get(field) === value ? "" : value });
  }

  function edited({ name, field, empty }, value) {
    const id = `control-${name}`;
    if (!(id in controls) || controls[id] === JSON.stringify(value)) return;
    controls[id] = JSON.stringify(value);
    delete have[id];
    change({ [field]: value?.length === 0 ? empty : (steps[id]?.[value] ?? value) }, id);
  }

  /** A click on a cell, or on none. */
  function pick(cell) {
    if (stage.clickable && shown && String(cell ?? "") !== (query.get("cell") ?? "")) change({ cell });
  }

  function onClick({ target }) {
    const { set, toggle: toggled, job, state, zoom } = target.closest("button")?.dataset ?? {};
    if (set) change(JSON.parse(set));
    if (zoom) cellhood.maps.zoomToSpotlight();
    if (toggled) toggle(...JSON.parse(toggled));
    if (job && state === "running") cancelled.add(job);
    else if (job) cancelled.delete(job);
    if (job) ask(state === "failed" ? { retry: job } : {});
  }

  function start() {
    document.addEventListener("click", onClick);
    addEventListener("popstate", () => {
      clearTimeout(pendingAddress);
      [query, lastEdit, settled] = [new URLSearchParams(location.search), null, null];
      if (outstanding) outstanding.search = "";
      ask({ search: "" });
    });
    ask();
  }

  function search(text) {
    lastEdit = { isNewStep: true };
    ask({ search: text });
  }

  /** Fetches a cell's tooltip. False while the picture is out of date. */
  function describe(cell) {
    if (shown && hovered !== `${cell} ${shown}`) {
      hovered = `${cell} ${shown}`;
      setProps("hovered", { data: { ...common(), address: shown, cell } });
    }
    return Boolean(shown);
  }

  return { start, receive, edited, change, toggle, pick, search, describe };
})());
