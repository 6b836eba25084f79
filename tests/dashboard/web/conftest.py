import pytest

from dashboard.app import create_app
from dashboard.components import jobs
from dashboard.privacy_settings import PrivacySettings
from dashboard.settings import Settings
from dashboard.web import current, services
from tests.dashboard.store.support import database_url


@pytest.fixture
def url(tmp_path):
    return database_url(tmp_path)


@pytest.fixture
def host(url, monkeypatch):
    """Makes hosted apps on one database. Their jobs stay queued, and no callback waits for one."""
    monkeypatch.setattr(jobs, "_await_job", lambda job_id, _: current().workspace.job(job_id))
    made = []

    def host(**privacy):
        # With a thread, the runner could take a waiting job in the moment before it stops.
        app = create_app(
            Settings(
                hosted=True, database_url=url, job_threads=0, privacy=PrivacySettings(**privacy)
            )
        )
        services(app.server).runner.stop()
        made.append(app)
        return app

    yield host
    for app in made:
        services(app.server).store.close()
