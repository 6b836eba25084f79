"""A visitor to the whole app, on Flask's test client."""

import io
import json

import numpy as np
import pandas as pd

from dashboard.jobs.tasks import TASKS
from dashboard.web import current, services

CODE, OWN = "grüne Äpfel", "my own password"


def join(client, name, code=CODE, password=OWN):
    return client.post("/join", data={"code": code, "name": name, "password": password})


def table_bytes(word):
    values = np.random.default_rng(0).normal(size=(60, 3))
    frame = pd.DataFrame({f"{word}_a": values[:, 0], f"{word}_b": values[:, 1]})
    return frame.assign(y=values.sum(axis=1)).to_csv(index=False).encode()


def server_callbacks(app):
    return {output: spec for output, spec in app.callback_map.items() if "callback" in spec}


class Visitor:
    """Jobs wait until `work` does them, so stop the app's runner first."""

    def __init__(self, app, name=None):
        """With a name, they join the team. On a team's site, they are otherwise a guest."""
        self.app, self.client = app, app.server.test_client()
        if name:
            assert join(self.client, name).status_code == 303
        with self.client:
            if self.client.get("/").status_code == 200:
                self.workspace = current().workspace

    def work(self, job_id):
        queue = services(self.app.server).store.queue
        claim = queue.claim(job_id)
        result = TASKS[claim.kind](self.workspace, claim.arguments, lambda *_: None)
        queue.finish(claim, result)
        return result

    def do(self, kind, **arguments):
        return self.work(self.workspace.queue_job(kind, arguments))

    def fill(self, word):
        """Store one of everything, with `word` in its names, and return the ids."""
        content = table_bytes(word)
        upload = self.workspace.save_upload(f"{word}.csv", io.BytesIO(content), len(content))
        read = self.workspace.queue_job("read", {"upload": upload, "options": {}})
        table = self.work(read)["table"]
        run = self.do("fit", table=table, spec={"target": "y"}, label=word)["run"]
        export = self.workspace.queue_job("export", {"run": run, "name": "model.json"})
        self.workspace.share(run, "team", with_rows=True)
        draft = {"table": table, "spec": {"target": f"{word}_a"}}
        return {
            "upload": upload,
            "table": table,
            "run": run,
            "export": self.work(export)["export"],
            "share": self.workspace.shares(run)[0].id,
            "read_job": read,
            "export_job": export,
            "waiting_job": self.workspace.queue_job("fit", draft),
        }

    def call(self, name, values, key=""):
        """Post a callback as Dash would, with its first input just changed.

        `values` is keyed by "id.property" or by "property". `key` fills the wildcard in ids.
        """
        output, spec = next(
            pair
            for pair in server_callbacks(self.app).items()
            if name in (pair[0], pair[1]["callback"].__name__)
        )

        def slot(component, prop):
            if not component.startswith("{"):
                value = values.get(f"{component}.{prop}", values.get(prop))
                return {"id": component, "property": prop, "value": value}
            [(field, [wildcard])] = json.loads(component).items()
            filled = {"id": {field: key}, "property": prop, "value": values.get(prop)}
            return [filled] if wildcard == "ALL" else filled

        def slots(group):
            return [slot(each["id"], each["property"]) for each in spec[group]]

        inputs, named = slots("inputs"), [] if spec["no_output"] else output.strip(".").split("...")
        outputs = [slot(*each.rsplit(".", 1)) for each in named]
        first = inputs[0][0] if isinstance(inputs[0], list) else inputs[0]
        changed = json.dumps(first["id"], separators=(",", ":")).strip('"')
        body = {
            "output": output,
            "outputs": outputs[0] if len(outputs) == 1 else outputs,
            "inputs": inputs,
            "state": slots("state"),
            "changedPropIds": [f"{changed}.{first['property']}"],
        }
        return self.client.post("/_dash-update-component", json=body)

    def page(self, path, search=""):
        return self.call("route", {"pathname": path, "search": search}).text
