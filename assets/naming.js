// Dash gives a slider and its number box no name, and takes Tab to a dropdown by way of a hidden input.
// Its controls load late, so they are put right as they appear.
(window.cellhood ??= {}).nameControls = () => {
  function name(field) {
    const parts = field.querySelectorAll("[role=slider], input:not([aria-hidden])");
    for (const part of parts) part.ariaLabel ??= field.ariaLabel;
    for (const dropdown of field.querySelectorAll("button.dash-dropdown")) dropdown.tabIndex = 0;
  }

  for (const field of document.querySelectorAll(".field")) {
    new MutationObserver(() => name(field)).observe(field, { childList: true, subtree: true });
    name(field);
  }
};
