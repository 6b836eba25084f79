// Dash meets a failed request with silence, and leaves buttons spinning and polls paused. Here every
// failure is shown, and once the server answers again the page is brought up to date.
(() => {
  const UNREACHABLE = "linlens cannot be reached, so that did not go through.";
  const RETRY_MS = 2000;
  const send = window.fetch;
  const notice = Object.assign(document.createElement("div"), { id: "connection", className: "notice failure", role: "alert" });
  let watching = false;
  let pageIsStale = false; // an answer that it was waiting for never came
  let scriptIsMissing = false; // Dash asks for each of its scripts only once

  async function watch(message) {
    notice.textContent = `${message} This message goes once the server answers again.`;
    document.body.append(notice);
    if (watching) return;
    watching = true;
    do await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    while (!(await send("/health", { cache: "no-store" }).catch(() => null))?.ok);
    watching = false;
    notice.remove();
    if (scriptIsMissing || !document.getElementById("page")) location.reload();
    else if (pageIsStale) window.dash_clientside.shell.redraw();
    pageIsStale = false;
  }

  // `status` is 0 or absent when nothing came back. `message` is the server's own, if it gave one.
  function failed(status, message) {
    if (status === 401) location.reload(); // which leads to the sign-in page
    else if (!status || status > 500) watch(message ?? UNREACHABLE);
    else window.dash_clientside.set_props("complaint", { children: message ?? "That failed. Try again.", hidden: false });
  }

  window.fetch = async (address, options) => {
    if (!String(address).includes("/_dash-")) return send(address, options);
    const isCallback = String(address).includes("_dash-update-component");
    let response = null;
    let answer = null;
    try {
      response = await send(address, options);
      await response.clone().arrayBuffer(); // the line can also drop in mid-answer
      if (!response.ok) answer = await response.json().catch(() => null);
    } catch {
      response = null;
    }
    if (response?.ok) return response;
    pageIsStale ||= isCallback && !options.body.includes("job-poll"); // a poll repeats anyway
    failed(response?.status, answer?.error);
    // "No update" lets Dash end the callback as it would any other.
    return isCallback ? new Response(null, { status: 204 }) : new Promise(() => {});
  };

  window.addEventListener(
    "error",
    ({ target }) => {
      if (!(target instanceof HTMLScriptElement) || target.dataset.retried) return;
      scriptIsMissing = true;
      watch("Part of this page could not be loaded.");
    },
    true,
  );
})();
