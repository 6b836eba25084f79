"""What gunicorn serves: each visitor gets a private workspace."""

from dashboard.allocator import note_library_code
from dashboard.app import create_app
from dashboard.settings import Settings
from dashboard.warm_up import favour_requests, warm_up_in_background

note_library_code()
settings = Settings.from_environment(hosted=True)
server = create_app(settings).server
if settings.redis_url is None:
    warm_up_in_background()
else:  # the workers do the fitting
    favour_requests()
