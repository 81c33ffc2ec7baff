// A lesson's band is low, so an answer would open out of sight. This event does not bubble.
document.addEventListener("toggle", ({ target }) => target.matches("#lesson details[open]") && target.scrollIntoView({ block: "nearest" }), true);
