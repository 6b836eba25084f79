import gc

import pytest
from playwright.sync_api import sync_playwright

from dashboard.store import Store
from dashboard.store.retention import LOCAL_WORKSPACE
from tests.browser import Analyst, launch_profile, serving


def pytest_collection_finish():
    gc.freeze()  # later collections then skip the libraries and the thousands of tests
    gc.set_threshold(50_000)


# Playwright keeps an event loop running, which the tests of Dask and of notebooks must not meet.
@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    folder = tmp_path_factory.getbasetemp() / "profile"
    with sync_playwright() as playwright, launch_profile(playwright, folder) as context:
        yield context


@pytest.fixture
def browser(profile):
    """For visitors who share nothing with the analyst."""
    return profile.browser


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    """A server's address, and the file of its database."""
    database = tmp_path_factory.mktemp("server") / "linlens.sqlite"
    with serving(database) as address:
        yield address, database


@pytest.fixture
def analyst(profile, served):
    """Starts with no tables, and fails the test on any console error or outside request."""
    address, database = served
    store = Store(f"sqlite:///{database}")
    visitor = Analyst(profile, address, store.workspace(LOCAL_WORKSPACE))
    yield visitor
    profile.set_offline(False)
    visitor.page.close()
    visitor.workspace.delete_all()
    store.close()
    assert visitor.faults == []
