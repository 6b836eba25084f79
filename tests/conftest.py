import pytest
from playwright.sync_api import sync_playwright

from dashboard.store import Store
from dashboard.store.retention import LOCAL_WORKSPACE
from tests.browser import Analyst, launch, serving


# Playwright keeps an event loop running, which the tests of Dask and of notebooks must not meet.
@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    """A server's address, and the file of its database."""
    database = tmp_path_factory.mktemp("server") / "linlens.sqlite"
    with serving(database) as address:
        yield address, database


@pytest.fixture
def analyst(browser, served):
    """Starts with no tables, and fails the test on any console error or outside request."""
    address, database = served
    store = Store(f"sqlite:///{database}")
    visitor = Analyst(browser, address, store.workspace(LOCAL_WORKSPACE))
    yield visitor
    visitor.page.close()
    visitor.workspace.delete_all()
    store.close()
    assert visitor.faults == []
