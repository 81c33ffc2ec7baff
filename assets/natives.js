// Dash's polyfill swaps these for slow versions of its own, which cost plotly a tenth of its time.
// So this runs twice: in the page's head it keeps them, and with the other scripts it puts them back.
(window.cellhood ??= {}).natives ??= { trim: String.prototype.trim, globals: { parseInt, parseFloat } };
String.prototype.trim = cellhood.natives.trim;
Object.assign(window, cellhood.natives.globals);
