"""Numbers and lists as they are written in sentences and tables."""

import difflib
import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence

UNDEFINED = "–"
WORD = re.compile(r"[^\W_]+[\W_]*|[\W_]+")
MAX_LABEL = 400  # characters worth looking at


def number(value: float | None, digits: int = 3) -> str:
    """Round to significant digits, but keep every digit before the decimal point."""
    if value is None or math.isnan(value):
        return UNDEFINED
    if math.isinf(value):
        text = "∞" if value > 0 else "-∞"
    elif value == 0:
        text = "0"
    elif 1e-4 <= abs(value) < 1e12:
        decimals = max(0, digits - 1 - math.floor(math.log10(abs(value))))
        text = f"{value:,.{decimals}f}"
    else:
        text = f"{value:.{digits - 1}e}"
    return text.replace("-", "−")


def signed(value: float, digits: int = 3) -> str:
    return ("+" if value > 0 else "") + number(value, digits)


def percent(share: float) -> str:
    """Never rounds something to 0%, nor less than everything to 100%."""
    if math.isnan(share):
        return UNDEFINED
    if 0 < share < 0.0005:
        return "under 0.1%"
    if 0.9995 <= share < 1:
        return "over 99.9%"
    decimals = 1 if 0 < abs(share) < 0.095 or 0.99 < share < 1 else 0
    return f"{share:.{decimals}%}".replace("-", "−")


def p_value(value: float | None) -> str:
    return "< 0.0001" if value is not None and value < 1e-4 else number(value, 2)


def count(amount: int, noun: str, plural: str | None = None) -> str:
    return f"{amount:,} {noun if amount == 1 else plural or noun + 's'}"


def listing(names: Sequence[object], most: int = 4) -> str:
    """Such as "a, b and c", or "a, b, c, d and 7 more"."""
    words = [str(name) for name in names[:most]]
    if len(names) > most:
        words.append(f"{len(names) - most:,} more")
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it leaves the user's own names as they are."""
    return text[:1].upper() + text[1:]


def shortened(labels: Sequence[str], most: int) -> list[str]:
    """Long labels lose the words that they share, so that what tells them apart stays."""
    shared = Counter(word for label in set(labels) for word in set(WORD.findall(label)))

    def shorten(label: str) -> str:
        words = WORD.findall(label)
        # Of equally common words, the middle ones go first.
        order = sorted(
            range(len(words)), key=lambda i: (-shared[words[i]], abs(i - len(words) / 2))
        )
        for place in order[:-1]:
            if len(label) <= most:
                break
            words[place] = "…"
            label = re.sub("…+", "…", "".join(words))
        return label if len(label) <= most else f"{label[: most // 2]}…{label[1 - most // 2 :]}"

    return [label if len(label) <= most else shorten(label[:MAX_LABEL]) for label in labels]


def cell_text(cell: str | int | float | None) -> str:
    """A cell of a results table."""
    if isinstance(cell, str):
        return cell
    return f"{cell:,}" if isinstance(cell, int) else number(cell, 4)


def change_with_interval(change: float, low: float, high: float) -> str:
    if low == high == 0:
        return "The same"
    return f"{signed(change, 2)} ({signed(low, 2)} to {signed(high, 2)})"


def correlation_text(value: float) -> str:
    """With enough digits that a near copy does not read as an exact one."""
    return number(value, 2 if abs(value) < 0.99 else 4)


def points(gap: float) -> str:
    """A difference between probabilities, such as "2.4 percentage points"."""
    size = "under 0.01" if gap < 1e-4 else number(100 * gap, 2)
    return f"{size} percentage points"


def times(ratio: float) -> str:
    return f"{number(ratio, 2)} times" if ratio < 1_000 else "over 1,000 times"


def value_name(value: float) -> str:
    return number(value, 1 if value == round(value) else 3)


NAMED = ("Poisson", "Tweedie", "Firth", "LDA")


def in_sentence(title: str) -> str:
    """A model's title within a sentence, where only a person's name keeps its capital."""
    return title if title.startswith(NAMED) else title[:1].lower() + title[1:]


def did_you_mean(name: str, choices: Iterable[str]) -> str:
    """A sentence, after a space, that gives the nearest valid name. Empty if none is near."""
    known = {choice.casefold(): choice for choice in choices}
    close = difflib.get_close_matches(name.casefold(), known, n=1)
    return f" Did you mean {known[close[0]]}?" if close else ""
