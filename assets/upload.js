// Sends a dropped or chosen file as the raw body of one request, with progress.
(() => {
  const setProps = (id, props) => window.dash_clientside.set_props(id, props);
  const zone = () => document.getElementById("drop-zone");

  function fail(message) {
    if (zone()) setProps("upload-progress", { hidden: true });
    setProps("complaint", { children: message, hidden: false });
  }

  function send(file) {
    const limit = Number(zone().value);
    if (file.size > limit) {
      return fail(`The file is over the limit of ${(limit / 1e6).toLocaleString("en")} MB.`);
    }
    const run = zone().name;
    const query = new URLSearchParams({ run });
    const request = new XMLHttpRequest();
    request.open("POST", `/upload?${query}`);
    request.setRequestHeader("X-File-Name", encodeURIComponent(file.name.toWellFormed()));
    request.responseType = "json";
    request.upload.onprogress = (event) => {
      if (zone()) setProps("upload-progress", { value: String(event.loaded / event.total) });
    };
    request.onloadend = () => {
      const { job, error } = request.response || {};
      if (job) return window.dash_clientside.shell.go({ href: `/working?${new URLSearchParams(run ? { run, job } : { job })}` });
      if (request.status === 401) return location.reload(); // which leads to the sign-in page
      fail(error || "The upload did not reach the server. Try again.");
    };
    setProps("complaint", { hidden: true });
    setProps("upload-progress", { hidden: false, value: "0" });
    request.send(file);
  }

  document.addEventListener("click", (event) => {
    if (!event.target.closest("#drop-zone")) return;
    const picker = Object.assign(document.createElement("input"), { type: "file" });
    picker.onchange = () => picker.files.length && send(picker.files[0]);
    picker.click();
  });

  // The whole window takes the drop, or a near miss would make the browser open the file.
  for (const name of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(name, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      if (!zone()) return;
      zone().classList.toggle("over", name === "dragover");
      if (name === "drop") send(event.dataTransfer.files[0]);
    });
  }
})();
