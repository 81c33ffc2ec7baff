// Keeps the view state, which is the address's query, and asks the server for its picture.
// Only one request is out at a time: answers cannot overtake each other, and a drag repaints as fast as they come.
Object.assign((window.cellhood ??= {}), (() => {
  const PATIENCE_MS = 2000;
  const setProps = (id, props) => dash_clientside.set_props(id, props);
  const visitor = Math.random().toString(36).slice(2);
  const have = {}; // the digest of each part on the page
  const controls = {}; // each control's last known value, to tell an edit from the echo of an answer
  const cancelled = new Set();
  let choices = {};
  let query = new URLSearchParams(location.search);
  let unsent = null; // what the next request adds to the state; null if nothing is new
  let outstanding = null;
  let serial = 0;
  let timer = null;
  let shown = null; // the address of the picture, unless it waits for a job
  let lastEdit = null;
  let hovered = null;

  function ask(extras = {}) {
    unsent = { ...unsent, ...extras };
    if (!outstanding) send();
  }

  const common = () => ({ address: query.toString(), visitor, cancelled: [...cancelled] });

  function send() {
    const has_picture = !["empty", undefined].includes(document.body.dataset.arrangement);
    outstanding = { ...common(), ...unsent, serial: ++serial, is_poll: !unsent, has_picture, have: { ...have } };
    if (unsent) document.body.classList.add("asking");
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
    document.body.classList.toggle("offline", !isUp);
    if (isUp && (wasDown || checks >= 5)) {
      unsent = { search: request.search, retry: request.retry, ...unsent };
      return send();
    }
    timer = setTimeout(checkServer, PATIENCE_MS, checks + 1);
  }

  function receive(answer) {
    if (answer.serial !== outstanding?.serial) return;
    clearTimeout(timer);
    const isLatest = !unsent;
    if (outstanding.search && query.get("gene") === new URLSearchParams(outstanding.address).get("gene")) {
      query.set("gene", new URLSearchParams(answer.address).get("gene"));
    }
    outstanding = null;
    show(answer, isLatest);
    if (!isLatest) return send();
    query = new URLSearchParams(answer.address);
    remember(answer.address);
    document.body.classList.remove("asking", "offline");
    if (answer.pollAfter) timer = setTimeout(send, answer.pollAfter);
  }

  function show({ address, parts, waiting }, isLatest) {
    const drawing = {};
    for (const [name, [digest, json]] of Object.entries(parts)) {
      const isControl = name.startsWith("control-");
      if (isControl && !isLatest) continue; // the user has moved on, perhaps with this very control
      const props = JSON.parse(json);
      have[name] = digest;
      if (isControl && "value" in props) controls[name] = JSON.stringify(props.value);
      if (name.startsWith("@")) drawing[name.slice(1)] = props;
      else setProps(name, props);
    }
    const state = new URLSearchParams(address);
    Object.assign(document.body.dataset, drawing.stage, { view: state.get("view") });
    document.body.classList.toggle("waiting", waiting);
    for (const button of document.querySelectorAll("nav button, #suggested button")) {
      const [[field, value]] = Object.entries(JSON.parse(button.dataset.set));
      button.setAttribute("aria-pressed", state.get(field) === value);
    }
    choices = drawing.choices ?? choices;
    if (shown !== address) cellhood.maps.hideTip();
    shown = waiting ? null : address;
    cellhood.maps.update(drawing);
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

  function change(changes, control = null) {
    for (const [field, value] of Object.entries(changes)) {
      query.delete(field);
      for (const item of [value ?? ""].flat()) if (item !== "") query.append(field, item);
    }
    if (!control || control !== lastEdit?.control) lastEdit = { control, isNewStep: true };
    ask("gene" in changes ? { search: "" } : {});
  }

  function toggle(field, value) {
    change({ [field]: query.get(field) === value ? "" : value });
  }

  function edited(field, value, resets) {
    const name = `control-${field}`;
    if (!(name in controls) || controls[name] === JSON.stringify(value)) return;
    controls[name] = JSON.stringify(value);
    delete have[name];
    change({ ...Object.fromEntries(resets.map((other) => [other, ""])), [field]: choices[field]?.[value] ?? value }, field);
  }

  function plotClicked(id, click) {
    const target = click?.points[0].customdata;
    if (!target) return;
    toggle(...target);
    setProps(id, { clickData: null }); // or a second click on the same group would not count as a change
  }

  function onClick({ target }) {
    const { set, toggle: toggled, job, state } = target.closest("button")?.dataset ?? {};
    if (set) change(JSON.parse(set));
    if (toggled) toggle(...JSON.parse(toggled));
    if (job && state === "running") cancelled.add(job);
    else if (job) cancelled.delete(job);
    if (job) ask(state === "failed" ? { retry: job } : {});
  }

  function start() {
    document.addEventListener("click", onClick);
    addEventListener("popstate", () => {
      clearTimeout(pendingAddress);
      [query, lastEdit] = [new URLSearchParams(location.search), null];
      ask();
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

  return { start, receive, edited, plotClicked, search, describe };
})());
