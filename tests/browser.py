"""A real server and a real browser, watched for console errors and outside requests."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from functools import cache

from playwright.sync_api import expect

import core
from dashboard.navigation import link
from tests import reference

CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
VIEWPORT = {"width": 1366, "height": 800}
PATIENCE_MS = int(
    os.environ.get("PATIENCE_MS", 90_000)
)  # the first fit on a new machine compiles the solvers
expect.set_options(timeout=PATIENCE_MS)


def _chromium():
    """The headless shell draws no window of its own, and so takes less time."""
    names = ["chromium-headless-shell", "chromium", "chromium-browser"]
    found = next(filter(None, map(shutil.which, names)), None)
    return {"executable_path": found, "args": CHROMIUM_FLAGS}


def launch(playwright):
    return playwright.chromium.launch(**_chromium())


def launch_profile(playwright, folder):
    """A browser context that keeps compiled scripts from one page to the next, as a user's does."""
    return playwright.chromium.launch_persistent_context(folder, **_chromium())


@contextmanager
def serving(database, *arguments, port=0):
    """Yield the address that `linlens serve` prints."""
    command = [sys.executable, "-m", "dashboard", "serve", "--no-browser", "--port", str(port)]
    environment = os.environ | {"LINLENS_DATABASE_URL": f"sqlite:///{database}"}
    with subprocess.Popen(
        [*command, *map(str, arguments)], stdout=subprocess.PIPE, text=True, env=environment
    ) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.kill()


@cache
def _run_of(name, target):
    return core.diagnose(reference.path(name), target)


class Analyst:
    """Does on a page what a user would."""

    def __init__(self, browser, address, workspace=None, **context):
        self.workspace = workspace
        self.address, _, token = address.partition("?")
        self.address = self.address.rstrip("/")
        self.faults = []
        self.page = browser.new_page(**context)
        self.page.set_viewport_size(context.get("viewport", VIEWPORT))
        self.page.set_default_timeout(PATIENCE_MS)
        self.page.on("console", lambda m: m.type == "error" and self.faults.append(m.text))
        self.page.on("pageerror", lambda error: self.faults.append(str(error)))
        self.page.on("request", self._watch)
        if token:
            self.page.request.get(address)  # which leaves the cookie in the browser

    def _watch(self, request):
        if not request.url.startswith((self.address, "data:", "blob:")):
            self.faults.append(f"outside request: {request.url}")

    def upload(self, path):
        self.page.goto(self.address)
        self.send(path)

    def send(self, path):
        with self.page.expect_file_chooser() as chooser:
            self.page.click("#drop-zone")
        chooser.value.set_files(path)

    def choose(self, control, option):
        self.page.click(f"#{control}")
        self.page.get_by_role("option", name=option, exact=True).click()

    def cell(self, grid, name, field):
        row = self.page.locator(f"#{grid} .ag-row", has=self.page.get_by_text(name, exact=True))
        return row.locator(f"[col-id={field}]").first

    def pick(self, grid, name, field, value):
        self.cell(grid, name, field).click()
        if not self.page.locator(".ag-list-item").count():
            self.page.click(f"#{grid} .ag-picker-field-wrapper")
        self.page.locator(".ag-list-item").get_by_text(value, exact=True).click()

    def read_again(self, change):
        """Make a change that reads the file again, and wait for the new version's page."""
        before = self.page.url
        change()
        self.page.wait_for_url(lambda url: url != before and "/data" in url)
        table = self.page.url.rpartition("table=")[2]
        self.page.wait_for_function("table => sessionStorage.drafts.includes(table)", arg=table)
        self.settle()

    def download(self, button, folder):
        with self.page.expect_download() as started:
            self.press(button)
        started.value.save_as(folder / started.value.suggested_filename)
        return folder / started.value.suggested_filename

    def spec(self, folder):
        """That of the run in view, as it is exported."""
        self.open("Export")
        return json.loads(self.download("Download the spec", folder).read_text())

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).first.click()

    def run(self):
        self.press("Run")
        expect(self.page.locator("h1.verdict")).to_be_visible()

    def diagnose(self, path, target):
        self.upload(path)
        self.choose("target", target)
        self.run()

    def start_from(self, name, target):
        """The run of a reference table, stored as if `diagnose` had made it, which takes longer."""
        run = _run_of(name, target)
        table = self.workspace.save_with_file(run.dataset)
        stored = self.workspace.save_run(run, table, None, f"Predict {target}")
        self.page.goto(self.address + link("/overview", run=stored))
        expect(self.page.locator("h1.verdict")).to_be_visible()

    def open(self, title):
        self.page.locator("#navigation a").filter(has_text=title).click()
        expect(self.page.locator("#navigation [aria-current]")).to_have_text(title)
        self.settle()

    def settle(self):
        """Wait until no callback is running and every figure is drawn."""
        self.page.wait_for_function(
            """() => !document.querySelector('[data-dash-is-loading=true], ._dash-loading-callback')
                && !document.querySelector('.job')
                && [...document.querySelectorAll('[role=figure]')]
                    .every(each => !each.checkVisibility() || each.querySelector('.main-svg'))"""
        )

    def text(self):
        return self.page.inner_text("#main")
