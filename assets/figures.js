// Draws the figures that pages leave in data-figure: those in view first, the rest while idle.
window.linlensFigures = (() => {
  const PLOTLY = "/_dash-component-suites/plotly/package_data/plotly.min.js";
  const RETRY_MS = 2000;
  const waiting = new Set();
  const drawn = new Set();
  const marks = new Map(); // an extra trace per named panel
  let loading = null;
  let scheduled = false;

  const loadPlotly = () =>
    (loading ??= new Promise((resolve) => {
      const script = Object.assign(document.createElement("script"), { src: PLOTLY });
      script.dataset.retried = "true";
      script.onload = script.onerror = () => {
        const loaded = Boolean(window.Plotly);
        document.body.classList.toggle("no-plots", !loaded);
        if (!loaded) (script.remove(), (loading = null));
        resolve(loaded);
      };
      document.head.append(script);
    }));

  function inView(place) {
    const { top, bottom } = place.getBoundingClientRect();
    return bottom > 0 && top < window.innerHeight;
  }

  function report(place, { points: [point] }) {
    const { set_props: setProps } = window.dash_clientside;
    const at = Date.now(); // so that a second click on one point counts too
    if (place.dataset.panel) setProps("panel-click", { data: { panel: place.dataset.panel, x: point.x, y: point.y, at } });
    else if (Number.isInteger(point.customdata)) setProps("row-click", { data: { rows: [point.customdata], label: place.layout.meta?.y, value: point.y, at } });
  }

  function reportSelection(event) {
    const rows = (event?.points ?? []).map((point) => point.customdata).filter(Number.isInteger);
    if (rows.length) window.dash_clientside.set_props("row-click", { data: { rows, at: Date.now() } });
  }

  function draw(place) {
    waiting.delete(place);
    const { data, layout, config } = JSON.parse(place.dataset.figure);
    const mark = marks.get(place.dataset.panel);
    window.Plotly.react(place, mark ? [...data, mark] : data, layout, { ...config, responsive: true });
    if (!drawn.has(place) && !config.staticPlot) {
      place.on("plotly_click", (event) => report(place, event));
      place.on("plotly_selected", reportSelection);
    }
    drawn.add(place);
  }

  async function work() {
    const loaded = await loadPlotly();
    scheduled = false;
    if (!loaded) return schedule(RETRY_MS);
    for (const place of [...waiting, ...drawn].filter((each) => !each.isConnected)) {
      waiting.delete(place);
      if (drawn.delete(place)) window.Plotly.purge(place);
    }
    // A figure in a closed section has no size yet; opening it starts the work again.
    const shown = [...waiting].filter((place) => place.checkVisibility());
    const urgent = shown.filter(inView);
    for (const place of urgent.length ? urgent : shown.slice(0, 1)) draw(place);
    if (shown.length) schedule(urgent.length ? 250 : 60);
  }

  function schedule(delay = 0) {
    if (scheduled && delay) return;
    clearTimeout(scheduled);
    scheduled = setTimeout(work, delay);
  }

  function queue(places) {
    places.forEach((place) => waiting.add(place));
    schedule();
  }

  new MutationObserver((changes) => {
    const changed = changes.flatMap(({ type, target, addedNodes }) =>
      type === "attributes"
        ? [target]
        : [...addedNodes].filter((node) => node instanceof HTMLElement).flatMap((node) => [node, ...node.querySelectorAll("[data-figure]")]),
    );
    const places = changed.filter((element) => element.dataset.figure);
    if (places.length) queue(places);
  }).observe(document.body, { subtree: true, childList: true, attributeFilter: ["data-figure"] });
  document.addEventListener("toggle", () => schedule(), true);
  setTimeout(loadPlotly, 1000); // while the analyst is still choosing a table

  return {
    mark(traces) {
      for (const [panel, trace] of Object.entries(traces)) marks.set(panel, trace);
      queue(document.querySelectorAll("[data-panel]"));
    },
  };
})();
