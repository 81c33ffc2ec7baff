// Puts the parts of an answer into the page, and tells a user's edit of a control from the echo of an answer.
(window.cellhood ??= {}).parts = (() => {
  const have = {}; // the digest of each part on the page
  const controls = {}; // each control's last known value
  const steps = {}; // for sliders that move over a list of values
  let stage = { areas: [] };

  // Each update through Dash costs about 2 ms, which elements that only ever hold text can be spared.
  const isText = (id) => document.getElementById(id)?.hasAttribute("data-text");

  /** Returns the parts that scripts draw, whose names start with @. */
  function apply(parts, isLatest) {
    const drawing = {};
    for (const [name, [digest, { steps: values, ...props }]] of Object.entries(parts)) {
      const isControl = name.startsWith("control-");
      if (isControl && !isLatest) continue; // the user has moved on, perhaps with this very control
      have[name] = digest;
      if (values) steps[name] = values;
      if (isControl && "value" in props) {
        const value = JSON.stringify(props.value);
        // An echo would undo the next step of a drag, if Dash has that but has not yet handed it over.
        if (controls[name] === value) delete props.value;
        controls[name] = value;
      }
      if (name.startsWith("@")) drawing[name.slice(1)] = props;
      else if (isText(name)) document.getElementById(name).textContent = props.children;
      else dash_clientside.set_props(name, props);
    }
    if (drawing.frame) frame(drawing.frame);
    if (drawing.controls) showControls(drawing.controls.shown);
    if (drawing.stage) arrange((stage = drawing.stage));
    return drawing;
  }

  function frame({ view, tab, hasLesson, title, searchHint }) {
    for (const button of document.querySelectorAll("[id^=view-]")) button.ariaPressed = button.id === `view-${view}`;
    Object.assign(document.body.dataset, { view, tab });
    document.body.classList.toggle("in-lesson", hasLesson);
    document.title = title;
    cellhood.search.describe(searchHint);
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

  function edited({ name, field, empty }, value) {
    const id = `control-${name}`;
    if (!(id in controls) || controls[id] === JSON.stringify(value)) return;
    controls[id] = JSON.stringify(value);
    delete have[id];
    cellhood.change({ [field]: value?.length === 0 ? empty : (steps[id]?.[value] ?? value) }, id);
  }

  return { apply, edited, stage: () => stage, digests: () => ({ ...have }), forget: (name) => delete have[name] };
})();
