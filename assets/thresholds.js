// Moves the threshold without asking the server: the page holds the counts at every step.
window.dash_clientside = window.dash_clientside || {};

window.dash_clientside.thresholds = (() => {
  const MARK = { name: "Threshold", mode: "markers", marker: { size: 12, color: "#e03131", symbol: "diamond" } };

  // Thresholds fall, so this is the last step that is still at or above the one asked for.
  const stepOf = ({ thresholds }, threshold) => thresholds.findLastIndex((step) => step >= threshold);

  function measure(counts, step, threshold) {
    const [hits, alarms] = [counts.hits[step], counts.alarms[step]];
    const [positives, negatives] = [counts.hits.at(-1), counts.alarms.at(-1)];
    const [total, misses] = [positives + negatives, positives - hits];
    const precision = hits / (hits + alarms);
    return {
      threshold, hits, alarms, misses, precision,
      rejections: negatives - alarms,
      recall: hits / positives,
      alarmRate: alarms / negatives,
      flagged: (hits + alarms) / total,
      f1: (2 * hits) / (positives + hits + alarms),
      lift: (precision * total) / positives,
      cost: counts.costs[0] * misses + counts.costs[1] * alarms,
      benefit: (hits - (alarms * threshold) / (1 - threshold)) / total,
    };
  }

  // What each panel has on its x axis, then on its y axis.
  const AXES = {
    roc: ["alarmRate", "recall"],
    precision: ["recall", "precision"],
    metrics: ["threshold", "recall", "precision", "f1"],
    cost: ["threshold", "cost"],
    benefit: ["threshold", "benefit"],
    gain: ["flagged", "recall"],
    lift: ["flagged", "lift"],
  };

  function clickedThreshold(counts, panel, point) {
    const [x, y] = AXES[panel];
    if (x === "threshold") return Number(point.x.toPrecision(3));
    let [best, least] = [1, Infinity];
    for (let step = 1; step < counts.thresholds.length; step++) {
      const at = measure(counts, step, 0);
      const distance = Math.hypot(at[x] - point.x, (at[y] - point.y) / Math.max(1, point.y));
      if (distance < least) [best, least] = [step, distance];
    }
    // The shortest number that flags the same rows.
    const high = counts.thresholds[best];
    const shorter = [2, 3, 4, 5, 6, 8, 12].map((places) => Math.floor(high * 10 ** places) / 10 ** places);
    return shorter.find((value) => stepOf(counts, value) === best) ?? high;
  }

  function marks(at) {
    const mark = ([x, ...ys]) => ({ ...MARK, x: ys.map(() => at[x]), y: ys.map((y) => at[y]), hoverinfo: "skip" });
    return Object.fromEntries(Object.entries(AXES).map(([panel, axes]) => [panel, mark(axes)]));
  }

  function text(name, at, asked) {
    if (name === "snapped") return at.threshold === asked ? "" : `Counted at the nearest step, ${at.threshold}.`;
    if (Number.isNaN(at[name])) return "–";
    if (["recall", "precision", "alarmRate", "flagged"].includes(name)) return `${(100 * at[name]).toFixed(1)}%`;
    // Weights may add up to 1, which makes every count small.
    return at[name].toLocaleString("en", at[name] < 10 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 1 });
  }

  return {
    move(typed, slid, click, counts, proposed, byHand, goal, rate) {
      const { no_update: same, callback_context: context, set_props: setProps } = window.dash_clientside;
      const [, , lives] = context.outputs_list;
      const changed = (id) => context.triggered.some(({ prop_id: source }) => source.startsWith(`${id}.`));
      const ofSlider = (place) => Number((place ** counts.power).toPrecision(3));
      let threshold = parseFloat(typed);
      let chosen = same;
      if (changed("threshold") || changed("threshold-slider") || (changed("panel-click") && click.panel)) {
        if (changed("threshold-slider")) threshold = ofSlider(slid);
        else if (!changed("threshold")) threshold = clickedThreshold(counts, click.panel, click);
        // From here on the threshold is the analyst's, and no goal moves it.
        // A store never settles on a value that JSON cannot hold.
        chosen = { threshold: Number.isNaN(threshold) ? null : threshold, rate: rate ?? null };
        if (goal) setProps("goal", { value: null });
      } else if (changed("proposed") && proposed.goal === (goal ?? null)) {
        // An answer to an earlier question must not undo a move made since.
        if (proposed.byHand?.threshold === byHand?.threshold) threshold = proposed.threshold;
      }
      if (!(threshold >= 0 && threshold <= 1)) {
        return [same, same, lives.map(({ id }) => (id.live === "snapped" ? "Give a threshold from 0 to 1." : "–")), chosen];
      }

      const step = stepOf(counts, threshold);
      const at = measure(counts, step, counts.exact ? threshold : counts.thresholds[step]);
      window.linlensFigures.mark(marks(at));
      return [
        threshold === parseFloat(typed) ? same : threshold,
        threshold === ofSlider(slid) ? same : threshold ** (1 / counts.power),
        lives.map(({ id }) => text(id.live, at, threshold)),
        chosen,
      ];
    },

    askForValue(goal, goals) {
      const [, label, usual] = goals[goal] ?? [];
      return [label ?? null, usual ?? "", label ? "block" : "none"];
    },
  };
})();
