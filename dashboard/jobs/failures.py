"""What users and logs are told when something goes wrong."""

import logging
import traceback

from core.errors import InputError
from core.reading.wording import without_keywords
from dashboard.store.outages import Outage

UNEXPECTED = "Something went wrong inside linlens. Your earlier work is safe."
OUT_OF_MEMORY = "The server ran out of memory. Use fewer rows or columns."

log = logging.getLogger("linlens")


def report_failure(error: BaseException, during: str) -> str:
    """Return the message to show, and log the error unless it is the input's fault.

    The log gets the type and the stack but not the error's text, which may quote cell values.
    """
    if isinstance(error, Outage):
        log.error("%s during %s", type(error).__name__, during)
    if isinstance(error, InputError):
        return without_keywords(str(error))
    stack = "".join(traceback.format_tb(error.__traceback__))
    log.error("%s during %s\n%s", type(error).__name__, during, stack)
    return OUT_OF_MEMORY if isinstance(error, MemoryError) else UNEXPECTED
