// Times an action in cellhood's page, from the user's event to the end of a painted frame, in seconds.
// `first` is the next frame; `done` the one with the server's answer, which is the new picture or a job's progress.
// `bar` is when the bar along the top appears: its delay after the frame that starts it, from where the compositor runs it.
async ({ trigger, isLocal, isSettled }) => {
  const PATIENCE_MS = 20_000;
  const UNASKED_MS = 1500;
  const settled = (0, eval)(isSettled);
  const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const isAsking = () => document.body.classList.contains("asking");
  const showsProgress = () => document.body.classList.contains("waiting") && !document.getElementById("job").hidden;
  const shownProblem = () => document.querySelector("#problem:not([hidden]), .status.failed:not([hidden])")?.innerText;

  async function follow({ timeStamp }) {
    const elapsed = () => performance.now() - timeStamp;
    let hasAsked = isLocal;
    const watcher = new MutationObserver(() => (hasAsked ||= isAsking()));
    watcher.observe(document.body, { attributeFilter: ["class"] });
    try {
      for (let first, bar = null; elapsed() < (hasAsked ? PATIENCE_MS : UNASKED_MS); ) {
        // Judged before the frame is painted, so that the frame is known to hold the answer.
        await new Promise(requestAnimationFrame);
        const isAnswered = hasAsked && !isAsking() && (settled() || showsProgress());
        const isProgress = showsProgress();
        const delay = isAsking() ? parseFloat(getComputedStyle(document.body, "::before").animationDelay) : null;
        await new Promise((done) => setTimeout(done));
        first ??= elapsed() / 1000;
        if (delay) bar ??= elapsed() / 1000 + delay;
        if (isAnswered) return { first, bar, done: elapsed() / 1000, isProgress, problem: shownProblem() ?? "" };
      }
      return { problem: hasAsked ? "no answer" : "the page did not react" };
    } finally {
      watcher.disconnect();
    }
  }

  await painted();
  window.lap = new Promise((done) => {
    const unused = setTimeout(done, PATIENCE_MS, { problem: "the page got no event" });
    addEventListener(trigger, (event) => (clearTimeout(unused), done(follow(event))), { once: true, capture: true });
  });
}
