// Moving between pages without reloading.
window.dash_clientside = window.dash_clientside || {};

window.dash_clientside.shell = (() => {
  const setProps = (id, props) => window.dash_clientside.set_props(id, props);
  let shownAddress = null;
  window.addEventListener("hashchange", () => (shownAddress = location.href));

  // The server has traded the token for a cookie, so no address copied from here need hold it.
  const opened = new URL(location.href);
  if (opened.searchParams.has("token")) {
    opened.searchParams.delete("token");
    history.replaceState({}, "", opened);
  }

  const build = (section) => section.dataset.builds && setProps(section.dataset.builds, { opened: true });
  document.addEventListener("toggle", ({ target }) => build(target), true);

  // The second click of a double click would repeat the action, or land on the next page.
  document.addEventListener(
    "click",
    (event) => {
      if (event.detail < 2 || !event.target.closest("#main :is(button, a)")) return;
      event.preventDefault();
      event.stopPropagation();
    },
    true,
  );

  return {
    go(destination) {
      if (destination?.download) {
        Object.assign(document.createElement("a"), { href: destination.download, download: "" }).click();
      }
      if (!destination?.href) return;
      const path = location.pathname;
      history[destination.replace ? "replaceState" : "pushState"]({}, "", destination.href);
      if (destination.replace && location.pathname === path) shownAddress = location.href;
      window.dispatchEvent(new CustomEvent("_dashprivate_pushstate"));
    },

    redraw() {
      setProps("redraw", { data: Date.now() });
    },

    // A redrawn page stays where it is; a new one starts at its top, or at the finding linked to.
    arrived() {
      const address = location.href;
      const moved = shownAddress !== address;
      shownAddress = address;
      window.dash_clientside.drafts.arrived();
      setTimeout(() => {
        // The browser keeps a section open when its page is drawn again.
        document.querySelectorAll("details[open]").forEach(build);
        const here = document.querySelector("#navigation [aria-current]");
        document.title = here && location.pathname !== "/" ? `${here.textContent} · linlens` : "linlens";
        if (!moved) return;
        const linked = document.getElementById(location.hash.slice(1) || "no-anchor");
        if (linked) linked.scrollIntoView();
        else window.scrollTo(0, 0);
      }, 50);
    },
  };
})();
