// Runs before cellxgene's own scripts, and times its WebGL draw calls, in seconds.
(() => {
  let onDraw = null;
  const drawArrays = WebGLRenderingContext.prototype.drawArrays;
  WebGLRenderingContext.prototype.drawArrays = function (mode, first, count) {
    drawArrays.call(this, mode, first, count);
    window.cellsDrawn = count;
    onDraw?.();
  };
  const nextDraw = (start) =>
    new Promise((done) => {
      setTimeout(done, 30_000, null);
      onDraw = () => {
        onDraw = null;
        const issued = (performance.now() - start) / 1000;
        // The draw call comes within a frame, so the next task follows that frame's painting.
        setTimeout(() => done({ issued, painted: (performance.now() - start) / 1000 }));
      };
    });
  const once = (type, listener) => addEventListener(type, listener, { once: true, capture: true });

  window.timeClick = () => void (window.lap = new Promise((done) => once("click", ({ timeStamp }) => done(nextDraw(timeStamp)))));

  /** Enter only lists the gene. Its button is clicked the moment it appears, as no user could. */
  window.timeEnter = (button) => {
    window.lap = new Promise((done) =>
      once("keydown", ({ timeStamp }) => {
        setTimeout(done, 30_000, null);
        new MutationObserver((_, watcher) => {
          const found = document.querySelector(button);
          if (!found) return;
          watcher.disconnect();
          done(nextDraw(timeStamp));
          setTimeout(() => found.click());
        }).observe(document.body, { childList: true, subtree: true });
      }),
    );
  };
})();
