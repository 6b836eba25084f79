// Keeps what was changed on a form, for this tab. dashboard/drafts.py describes the whole mechanism.
window.dash_clientside = window.dash_clientside || {};

window.dash_clientside.drafts = (() => {
  const setProps = (id, props) => window.dash_clientside.set_props(id, props);
  const stored = () => JSON.parse(sessionStorage.getItem("drafts")) ?? {};
  let form = null; // the draft's store, and its controls as they were last reported
  let submitted = null; // the draft whose fit is under way
  let refused = null; // the control that shows a refusal

  function store(drafts) {
    sessionStorage.setItem("drafts", JSON.stringify(drafts));
    setProps("drafts", { data: drafts });
  }

  function reveal({ section }) {
    const details = document.querySelector(`[data-builds="${section}"]`);
    if (details) details.open = true;
    setTimeout(() => document.querySelector("#page [class*=-error]")?.scrollIntoView({ block: "center" }), 150);
  }

  // Returns the draft, and what the server has been asked to do with it.
  function absorb({ key, table = null }, changes) {
    const drafts = stored();
    const draft = { ...drafts[key], key, table };
    const actions = {};
    for (const { id, property, value } of changes) {
      delete draft.fitted;
      if (property === "n_clicks") actions[id] = {};
      else if (property !== "cellValueChanged") draft[id] = value ?? null;
      else
        for (const { data, colId, value: cell } of value) {
          // A kind belongs to the table, once the file has been read again with it.
          if (colId === "kind") actions[id] = { kinds: { [data.name]: cell } };
          else draft[id] = { ...draft[id], [colId]: { ...draft[id]?.[colId], [data.name]: cell ?? null } };
        }
    }
    store({ ...drafts, [key]: draft });
    return [draft, actions];
  }

  // Dash reports a change a moment after it is made, which a reload does not wait for.
  window.addEventListener("pagehide", () => {
    if (!form || !document.getElementById(form.inputs[0].id)) return;
    const propsOf = (id) => window.dash_component_api.getLayout(id).props;
    const now = form.inputs.map((input) => ({ ...input, value: propsOf(input.id)[input.property] }));
    absorb(propsOf(form.store).data, now.filter(({ value }, place) => JSON.stringify(value) !== JSON.stringify(form.inputs[place].value)));
  });

  return {
    record(...values) {
      const { no_update: same, callback_context: context } = window.dash_clientside;
      form = { store: context.states_list[0].id, inputs: context.inputs_list };
      const changed = new Set(context.triggered.map(({ prop_id: source }) => source));
      const changes = form.inputs.filter(({ id, property }) => changed.has(`${id}.${property}`));
      const [draft, actions] = absorb(values.at(-1), changes);
      for (const [action, more] of Object.entries(actions)) {
        submitted = draft.key;
        setProps(`${action}-asked`, { data: { ...draft, ...more, at: Date.now() } });
      }
      // A check of the draft must not race an action, whose own refusal it would withdraw.
      return Object.keys(actions).length ? same : draft;
    },

    discard(_clicks, { key }) {
      const { [key]: _, ...others } = stored();
      store(others);
      window.dash_clientside.shell.go({ href: `/data?run=${key}`, replace: true });
      window.dash_clientside.shell.redraw();
    },

    // Back still finds a draft that was fitted. But once its own run is opened again, as by Undo,
    // the forms should show that run's settings.
    arrived() {
      refused = null;
      const run = new URLSearchParams(location.search).get("run");
      if (location.pathname !== "/overview") return;
      const drafts = stored();
      for (const [key, draft] of Object.entries(drafts)) {
        if (key.startsWith(run)) draft.fitted && delete drafts[key];
        else if (key === submitted) draft.fitted = true;
      }
      submitted = null;
      store(drafts);
    },

    refuse(refusal) {
      if (refused && refused !== refusal.control) setProps(refused, { error: null });
      refused = refusal.control;
      if (!refused) return;
      setProps(refused, { error: refusal.message });
      if (refusal.reveal) reveal(refusal);
    },
  };
})();
