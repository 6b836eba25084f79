"""One number as people write it."""

import math
import re
import unicodedata
from dataclasses import dataclass
from typing import Literal

Mark = Literal[".", ","]

LONGEST_NUMBER = 400  # characters; room for the largest float written in full

_CURRENCY = (
    r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺₪฿₫₴₦₱¢]"
    r"|USD|EUR|GBP|CHF|JPY|CNY|RMB|INR|CAD|AUD|SEK|NOK|DKK|PLN|BRL|Rs\.?|kr\.?|zł|Kč|元|円)"
)
# Other units need a space before them, or seat 12A and the 3rd class would be numbers.
_ATTACHED_UNIT = r"%|°[CF]?|[kmμ]g|[kcm]m|ml|lbs?|m2|kWh?"
_NUMBER = re.compile(
    rf"(?P<before>[-+( ]*)(?P<currency>{_CURRENCY})?(?P<between>[-+( ]*)"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?)(?:[eE](?P<exponent>[-+]?[0-9]{1,4}))?"
    rf"(?P<close>\)|-)?"
    rf"(?: ?(?P<sign>{_CURRENCY}|{_ATTACHED_UNIT})| (?P<unit>[^\W\d][\w/.]{{0,9}}))?"
    r"(?P<after> ?\)|-)?"
)
_IS_CURRENCY = re.compile(_CURRENCY)
_INFINITY = re.compile(r"([-+]?)(inf|infinity|∞)", re.IGNORECASE)
_TYPOGRAPHY = str.maketrans("−–‐‒’", "----'")
_ACCOUNTING_ZERO = re.compile(rf"({_CURRENCY}) ?[-—]|[-—] ?({_CURRENCY})")
_CLOCK = re.compile(r"(-?)(?:(\d{1,9}):)?(\d{1,9}):([0-5]\d(?:[.,]\d+)?)")
_BOUND = re.compile(r"(?:[<>]=?|[≤≥]) ?(.+)")
DURATION = "h:mm:ss"  # as a unit
_CODE = re.compile(r"0[0-9]+")


def _grammar(mark: str, group: str) -> re.Pattern[str]:
    western = rf"[1-9]\d{{0,2}}(?:[{group}' ]\d{{3}})+"
    indian = r"[1-9]\d?(?:,\d\d)+,\d{3}" if mark == "." else western
    return re.compile(rf"(\d*|{western}|{indian})(?:[{mark}](\d*))?")


_WITH_POINT = _grammar(".", ",")
_WITH_COMMA = _grammar(",", ".")
_NOT_DIGITS = str.maketrans("", "", ".,' ")


@dataclass(frozen=True, slots=True)
class Number:
    """Its value under each decimal mark, NaN where that mark makes no sense of it."""

    with_point: float
    with_comma: float
    unit: str = ""


def is_currency(unit: str) -> bool:
    return _IS_CURRENCY.fullmatch(unit) is not None


def is_code(text: str) -> bool:
    return _CODE.fullmatch(text) is not None


def is_bound(text: str) -> bool:
    """Such as "<2.5", for a value beyond what could be measured."""
    return (match := _BOUND.fullmatch(text)) is not None and parse_number(match[1]) is not None


def parse_duration(text: str) -> Number | None:
    """In seconds, from h:mm:ss or m:ss."""
    if (match := _CLOCK.fullmatch(text)) is None:
        return None
    seconds = 3600 * int(match[2] or 0) + 60 * int(match[3]) + float(match[4].replace(",", "."))
    seconds = -seconds if match[1] else seconds
    return Number(seconds, seconds, DURATION)


def parse_number(text: str) -> Number | None:
    if len(text) > LONGEST_NUMBER:
        return None
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    match = _NUMBER.fullmatch(text)
    if match is None:
        if zero := _ACCOUNTING_ZERO.fullmatch(text):
            return Number(0.0, 0.0, zero[1] or zero[2])
        if text.count(":") == 2:
            return parse_duration(text)
        infinity = _INFINITY.fullmatch(text)
        if infinity is None:
            return None
        endless = float(f"{infinity[1]}inf")
        return Number(endless, endless)
    before, currency, between, digits, exponent, close, sign, word, after = match.groups("")
    signs = f"{before}{between}|{close}{after}".replace(" ", "")
    if signs not in ("|", "+|", "-|", "|-", "(|)"):
        return None
    unit = currency + sign + (word.removesuffix("s") if len(word) > 3 else word)  # 1 year, 2 years
    # Shifting the exponent keeps 7.3% correctly rounded, which dividing by 100 would not.
    power = int(exponent or 0) - (2 if unit == "%" else 0)
    minus = "" if signs in ("|", "+|") else "-"
    point, comma = (
        float(f"{minus}{parts[1].translate(_NOT_DIGITS)}.{parts[2] or 0}e{power}")
        if parts
        else math.nan
        for parts in (_WITH_POINT.fullmatch(digits), _WITH_COMMA.fullmatch(digits))
    )
    if math.isnan(point) and math.isnan(comma):
        return None
    if exponent and point != comma and not math.isnan(point + comma):
        # Nobody groups thousands in 1.234e5.
        point, comma = (point, math.nan) if "." in digits else (math.nan, comma)
    return Number(point, comma, unit)
