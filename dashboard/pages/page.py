"""What a page is."""

from collections.abc import Callable, Sized
from dataclasses import dataclass
from typing import Literal

from dash import Dash

from core.families.family import Need
from core.findings import Topic
from core.run import Run
from dashboard.components.blocks import Content
from dashboard.navigation import View


@dataclass(frozen=True)
class Page:
    path: str
    title: str
    layout: Callable[[View], Content]
    group: Literal["start", "main", "result", "more"] | None = "main"  # None is not listed
    shows: Literal["nothing", "table", "run"] = "run"
    needs: tuple[Need, ...] = ("refit",)  # of the run's model; without one, it is not offered
    topic: Topic | None = None  # the findings that it shows
    caveats: Callable[[Run], Sized] = lambda _: ()  # other pages' problems that bear on it
    private: bool = False  # a shared link does not open it
    register: Callable[[Dash], None] | None = None  # adds its callbacks
