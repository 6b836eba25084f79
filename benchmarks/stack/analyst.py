"""An analyst who makes the requests that a browser would, without drawing the answers."""

import json
import time
from collections.abc import Iterator
from itertools import count
from typing import Any
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import requests

from benchmarks.stack.dynos import direct_session
from benchmarks.stack.services import PATIENCE_SECONDS

ROUTER_SECONDS = 30  # after which Heroku drops a request
POLL_SECONDS = 0.2
Props = dict[str, Any]


class Refused(Exception):
    """The page showed a failure."""


def table_bytes(target: str, rows: int, columns: int, classes: int = 0, seed: int = 0) -> bytes:
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rows, columns - 1))
    outcome = values[:, :4].sum(axis=1) + rng.normal(size=rows)
    frame = pd.DataFrame(values).add_prefix("x")
    frame[target] = (
        pd.qcut(outcome, classes, [f"c{k}" for k in range(classes)]) if classes else outcome
    )
    return frame.to_csv(index=False, float_format="%.6f").encode()


class Tab:
    """The answer to one page request."""

    def __init__(self, href: str, answer: Props) -> None:
        self.href, self.answer, self.text = href, answer, json.dumps(answer)
        self.components = list(_components(answer))

    def with_key(self, key: str) -> list[Props]:
        """The components whose id is a dictionary with this key."""
        return [c for c in self.components if isinstance(c.get("id"), dict) and key in c["id"]]

    def text_of(self, class_name: str) -> str | None:
        shown = (c for c in self.components if class_name in (c.get("className") or "").split())
        return next((str(c.get("children")) for c in shown), None)


class Analyst:
    """Requests go to `addresses` in turn, as behind a router."""

    def __init__(self, *addresses: str) -> None:
        self.addresses, self._turns = list(addresses), count()
        self.session = direct_session()
        self.page_seconds: list[float] = []
        self.request("GET", "/")
        self._callbacks = self.request("GET", "/_dash-dependencies").json()

    def request(self, method: str, path: str, **more: Any) -> requests.Response:
        address = self.addresses[next(self._turns) % len(self.addresses)]
        response = self.session.request(method, address + path, timeout=ROUTER_SECONDS, **more)
        if not response.ok:
            raise Refused(f"{response.status_code} {response.text}")
        return response

    def upload(self, content: bytes, name: str = "table.csv") -> str:
        """Like the other actions, returns the address that the browser would go to."""
        answer = self.request("POST", "/upload", headers={"X-File-Name": name}, data=content).json()
        return f"/working?job={answer['job']}"

    def open(self, href: str) -> Tab:
        began = time.perf_counter()
        answer = self._call(Tab(href, {}), "address", "pathname")
        self.page_seconds.append(time.perf_counter() - began)
        tab = Tab(href, answer)
        if failure := tab.text_of("failure"):
            raise Refused(failure)
        return tab

    def follow(self, href: str) -> Tab:
        """Open a page, and wait with it until it has led on or has nothing more under way."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        tab = self.open(href)
        while time.monotonic() < deadline:
            order = _destination(tab.answer)
            if order and "download" not in order:
                tab = self.open(order["href"])
            elif polls := tab.with_key("job-poll"):
                time.sleep(POLL_SECONDS)
                if "redraw" in self._call(tab, polls[0]["id"], "n_intervals").get("sideUpdate", {}):
                    tab = self.open(tab.href)
            else:
                return tab
        raise TimeoutError(f"{href} never finished.")

    def click_run(self, data_page: Tab, target: str) -> str:
        answer = self._call(data_page, "run-asked", "data", **{"run-asked": {"target": target}})
        return str(_destination(answer)["href"])

    def export(self, search: str, name: str) -> bytes:
        order = _destination(self._call(self.open(f"/export?{search}"), {"export": name}))
        if "download" not in order:
            order = _destination(self.follow(order["href"]).answer)
        return self.request("GET", order["download"]).content

    def _call(self, tab: Tab, source: Any, prop: str = "n_clicks", **values: Any) -> Props:
        """Run the callback that listens to `source`. `values` are what was typed, by id."""
        place = urlsplit(tab.href)
        address = {"id": "address", "pathname": place.path, "search": f"?{place.query}"}

        def slot(name: str, wanted: str) -> Any:
            if not name.startswith("{"):
                shown = next((c for c in (address, *tab.components) if c.get("id") == name), {})
                return filled(shown | {"id": name}, wanted)
            [(key, wildcard)] = json.loads(name).items()
            if wildcard == ["ALL"]:
                return [filled(component, wanted) for component in tab.with_key(key)]
            return filled({"id": {key: next(iter(source.values()))}}, wanted)

        def filled(component: Props, wanted: str) -> Props:
            value = values.get(str(component["id"]), component.get(wanted))
            pressed = component["id"] == source and wanted.startswith("n_")
            return {"id": component["id"], "property": wanted, "value": 1 if pressed else value}

        def listens(callback: Props) -> bool:
            first = callback["inputs"][0]
            own = first["id"] == source or (
                isinstance(source, dict) and first["id"].startswith(f'{{"{next(iter(source))}":')
            )
            return own and first["property"] == prop and not callback["clientside_function"]

        callback = next(filter(listens, self._callbacks))
        named = [] if callback["no_output"] else callback["output"].strip(".").split("...")
        outputs = [slot(*name.rsplit(".", 1)) for name in named]
        changed = source if isinstance(source, str) else json.dumps(source, separators=(",", ":"))
        body = {
            "output": callback["output"],
            "outputs": outputs[0] if len(outputs) == 1 else outputs,
            "changedPropIds": [f"{changed}.{prop}"],
        }
        for group in ("inputs", "state"):
            body[group] = [slot(each["id"], each["property"]) for each in callback[group]]
        answer: Props = self.request("POST", "/_dash-update-component", json=body).json()
        updates = answer.get("sideUpdate", {})
        beside_control = updates.get("refusal", {}).get("data", {}).get("message")
        if complaint := beside_control or updates.get("complaint", {}).get("children"):
            raise Refused(complaint)
        return answer


def _destination(answer: Props) -> Props:
    return dict(answer.get("sideUpdate", {}).get("destination", {}).get("data", {}))


def _components(node: Any) -> Iterator[Props]:
    if isinstance(node, list):
        for child in node:
            yield from _components(child)
    elif isinstance(node, dict):
        if "namespace" in node:
            yield node["props"]
        for name, child in node.items():
            if name not in ("figure", "rowData"):
                yield from _components(child)
