"""What a search added to a spec, so that every fold can take it out and search for itself."""

from hashlib import sha256
from typing import Any
from weakref import WeakKeyDictionary

from core.data.cases import Cases
from core.data.dataset import Dataset
from core.search.search import search
from core.spec import ModelSpec

BY_COLUMN, LISTS = ("transforms", "splines"), ("interactions", "smooths", "held_level")
SCALE, PENALTY = ("target_transform", "box_cox", "ceiling"), ("model", "penalty", "l1_ratio")
# The search does not look at these, so remedies that change only them can share its results.
UNSEEN = {"errors", "reweighting", "recalibration", "threshold", "threshold_rule", "searched"}
MAX_REMEMBERED = 200

_remembered: WeakKeyDictionary[Dataset, dict[bytes, dict[str, Any]]] = WeakKeyDictionary()


def additions(before: ModelSpec, after: ModelSpec) -> dict[str, Any]:
    old, new = before.model_dump(mode="json"), after.model_dump(mode="json")
    added: dict[str, Any] = {
        o: {k: v for k, v in new[o].items() if old[o].get(k) != v} for o in BY_COLUMN
    }
    added |= {o: [each for each in new[o] if each not in old[o]] for o in LISTS}
    for word, options in (("scale", SCALE), ("penalty", PENALTY)):
        if any(old[o] != new[o] for o in options):
            added[word] = {o: [old[o], new[o]] for o in options}
    return {option: own for option, own in added.items() if own}


def adding(spec: ModelSpec, added: dict[str, Any]) -> ModelSpec:
    changes = {o: getattr(spec, o) | added.get(o, {}) for o in BY_COLUMN}
    changes |= {o: [*getattr(spec, o), *added.get(o, ())] for o in LISTS}
    for word in added.keys() & {"scale", "penalty"}:
        changes |= {option: new for option, (_, new) in added[word].items()}
    return spec.revise(**changes)


def without_search(spec: ModelSpec) -> tuple[ModelSpec, set[object]]:
    """The analyst's own part of a spec, and what they have since changed of the search's."""
    now, added, barred = spec.model_dump(mode="json"), spec.searched, set[object]()
    changes: dict[str, Any] = {"searched": {}}
    for o in BY_COLUMN:
        changes[o] = {k: v for k, v in now[o].items() if added.get(o, {}).get(k) != v}
        barred |= {frozenset([k]) for k, v in added.get(o, {}).items() if now[o].get(k) != v}
    for o in LISTS:
        changes[o] = [each for each in now[o] if each not in added.get(o, ())]
        barred |= {frozenset(c) for c in added.get(o, ()) if c not in now[o] and o != "held_level"}
    for word in added.keys() & {"scale", "penalty"}:
        if all(now[option] == new for option, (_, new) in added[word].items()):
            changes |= {option: old for option, (old, _) in added[word].items()}
        else:
            barred.add(word)
    return spec.revise(**changes), barred


def searched_again(training: Cases) -> ModelSpec:
    """The spec that these rows alone would have led the search to."""
    spec, barred = without_search(training.spec)
    own = spec.model_dump_json(exclude=UNSEEN) + str(
        sorted(str(sorted(b)) for b in barred if isinstance(b, frozenset | str))
    )
    key = sha256(own.encode() + training.positions.tobytes()).digest()
    known = _remembered.setdefault(training.dataset, {})
    if (added := known.get(key)) is None:
        cases = training.under(spec)
        added = additions(spec, search(cases, cases, barred=barred))
        if len(known) < MAX_REMEMBERED:
            known[key] = added
    return adding(spec, added)
