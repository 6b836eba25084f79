"""What a search added to a spec, so that every fold can take it out and search for itself."""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from hashlib import sha256
from typing import Any

from core.data.cases import Cases
from core.errors import InputError
from core.fitting.prepare import prepare
from core.search.search import search
from core.spec import SCALE, ModelSpec

BY_COLUMN, LISTS = ("transforms", "splines"), ("interactions", "smooths", "held_level")
WHOLE = {"scale": SCALE, "penalty": ("model", "penalty", "l1_ratio")}
REMEMBERED_SEARCHES = 200


def additions(before: ModelSpec, after: ModelSpec) -> dict[str, Any]:
    old, new = before.model_dump(mode="json"), after.model_dump(mode="json")
    added: dict[str, Any] = {
        o: {k: v for k, v in new[o].items() if old[o].get(k) != v} for o in BY_COLUMN
    }
    added |= {o: [each for each in new[o] if each not in old[o]] for o in LISTS}
    for word, options in WHOLE.items():
        if any(old[o] != new[o] for o in options):
            added[word] = {o: [old[o], new[o]] for o in options}
    start = before.model_dump(mode="json", exclude_defaults=True)
    return {option: own for option, own in added.items() if own} | {"start": start}


def without_search(spec: ModelSpec) -> tuple[ModelSpec, set[object]]:
    """The analyst's own part of a spec, and what they have since changed of the search's."""
    now, added, undone = spec.model_dump(mode="json"), spec.searched, set[object]()
    changes: dict[str, Any] = {"searched": {}}
    for o in BY_COLUMN:
        changes[o] = {k: v for k, v in now[o].items() if added.get(o, {}).get(k) != v}
        undone |= {(o, k) for k, v in added.get(o, {}).items() if now[o].get(k) != v}
    for o in LISTS:
        changes[o] = [each for each in now[o] if each not in added.get(o, ())]
        undone |= {(o, str(each)) for each in added.get(o, ()) if each not in now[o]}
    for word in added.keys() & WHOLE:
        if all(now[option] == new for option, (_, new) in added[word].items()):
            changes |= {option: old for option, (old, _) in added[word].items()}
        else:
            undone.add(word)
    return spec.revise(**changes), undone


def searching(cases: Cases) -> Callable[[Cases], ModelSpec]:
    """From some of the cases to the spec that they alone would have led to.

    It repeats what the analyst did: the search from where it started, then their later changes.
    """
    own, undone = without_search(cases.spec)
    domain = cases.under(own)
    with suppress(InputError):  # the search was of another table
        start = ModelSpec.of(cases.spec.searched.get("start", {}))
        if (start.target, start.task) == (own.target, own.task):
            domain = prepare(cases.dataset, start).cases.revised(nuisance=start.nuisance)

    def again(training: Cases) -> ModelSpec:
        seen, table = domain.shared_with(training), domain.dataset
        about = f"{table.content_hash} {table.kinds} {seen.spec!r} {len(domain)}".encode()
        found = _found(sha256(about + seen.positions.tobytes() + seen.outcome.tobytes()).digest())
        if not found:
            found |= additions(seen.spec, search(seen, domain))
        return _adding(cases.under(own), found, undone)

    return again


@lru_cache(REMEMBERED_SEARCHES)
def _found(_digest: bytes) -> dict[str, Any]:
    """The place for one search's additions, which the runs that follow a repair share."""
    return {}


def _adding(cases: Cases, added: dict[str, Any], undone: set[object]) -> ModelSpec:
    """All that the analyst's later changes leave room for."""
    spec, changes = cases.spec, dict[str, Any]()
    numeric = {k for k in cases.features if cases.dataset.kinds[k] in ("numeric", "date")}
    for o in BY_COLUMN:
        free = numeric - {*spec.powers, *spec.splines}
        new = {k: v for k, v in added.get(o, {}).items() if k in free and (o, k) not in undone}
        changes[o] = new | getattr(spec, o)
    for o in LISTS if spec.takes_smooths else ("interactions", "held_level"):
        changes[o] = [
            *getattr(spec, o),
            *(e for e in added.get(o, ()) if (o, str(e)) not in undone),
        ]
    changes["held_level"] = [name for name in changes["held_level"] if name in numeric]
    for word in added.keys() & WHOLE.keys() - undone:
        if all(getattr(spec, option) == old for option, (old, _) in added[word].items()):
            changes |= {option: new for option, (_, new) in added[word].items()}
    return spec.revise(**changes).keeping(cases.features)
