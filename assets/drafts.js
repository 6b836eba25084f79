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

  function edit({ key, table = null }, change) {
    const drafts = stored();
    const draft = { ...drafts[key], key, table };
    if (change) Object.assign(draft, change(draft), { fitted: false, revision: (draft.revision ?? 0) + 1 });
    store({ ...drafts, [key]: draft });
    return draft;
  }

  const valuesOf = (controls) => controls.length && (() => Object.fromEntries(controls.map(({ id, value }) => [id, value ?? null])));

  function ask(action, draft) {
    submitted = draft.key;
    setProps(`${action}-asked`, { data: { ...draft, at: Date.now() } });
  }

  function reveal(section, frames = 30) {
    const details = document.querySelector(`[data-builds="${section}"]`);
    if (details) details.open = true;
    requestAnimationFrame(() => {
      const error = document.querySelector("#page [class*=-error]");
      if (error) error.parentElement.scrollIntoView({ block: "nearest" });
      else if (frames) reveal(section, frames - 1);
    });
  }

  // Dash reports a change a moment after it is made, which a reload does not wait for.
  window.addEventListener("pagehide", () => {
    if (!form || !document.getElementById(form.controls[0].id)) return;
    const now = form.controls.map((control) => ({ ...control, value: window.dash_component_api.getLayout(control.id).props[control.property] }));
    edit(form.draft, valuesOf(now.filter(({ value }, place) => JSON.stringify(value) !== JSON.stringify(form.controls[place].value))));
  });

  return {
    record(...values) {
      const { no_update: same, callback_context: context } = window.dash_clientside;
      const triggered = ({ id, property }) => context.triggered.some(({ prop_id: source }) => source === `${id}.${property}`);
      const isButton = ({ property }) => property === "n_clicks";
      const shown = values.at(-1);
      // A change made while the page was being drawn is in the draft, but not yet on the screen.
      if (shown.drawn && shown.revision !== stored()[shown.key]?.revision) window.dash_clientside.shell.redraw();
      form = { store: context.states_list[0].id, draft: shown, controls: context.inputs_list.filter((input) => !isButton(input)) };
      const draft = edit(shown, valuesOf(form.controls.filter(triggered)));
      const pressed = context.inputs_list.filter(isButton).find(triggered);
      if (!pressed) return draft;
      ask(pressed.id, draft);
      return same; // a check of the draft must not withdraw the action's own refusal
    },

    // A grid calls this itself, since Dash would report only the last of two quick edits.
    recordCell(grid, field, name, value) {
      // A kind belongs to the table, once the file has been read again with it.
      if (field === "kind") return ask(grid, { ...edit(form.draft), kinds: { [name]: value } });
      const change = (draft) => ({ [grid]: { ...draft[grid], [field]: { ...draft[grid]?.[field], [name]: value ?? null } } });
      setProps(form.store, { data: edit(form.draft, change) });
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
      if (refusal.reveal) reveal(refusal.section);
    },
  };
})();
