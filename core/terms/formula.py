"""A formula in the syntax of statsmodels and R, to and from the options of a spec.

formulaic splits it into terms, and Python's parser reads each call. Nothing is ever evaluated.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

from core.data.cells import label_of
from core.data.dataset import Dataset
from core.data.exclusions import suggested_exclusions
from core.errors import InputError
from core.spec import PER_COLUMN, SCALE, ModelSpec
from core.terms.splines import MIN_KNOTS
from core.wording import did_you_mean

MAX_LENGTH = 50_000
# The options that a formula replaces.
TERM_OPTIONS = (
    "transforms",
    "powers",
    "splines",
    "interactions",
    "smooths",
    "categorical",
    "absorb",
    "quadratic",
    *SCALE,
)
LABELS = ("C", "factor", "as_factor")
# Knots beyond the degrees of freedom that each function asks for.
SPLINES = {"ns": 1, "cr": 0, "rcs": 0}
_NAMESPACE = re.compile(r"\b(?:splines::|stats::|np\.|numpy\.|as\.(?=factor))(?=\w+\()")


@dataclass(frozen=True)
class Factor:
    """A column as one term of a formula uses it."""

    column: str
    log: str | None = None
    power: int = 1
    powers: int = 1  # all of them up to this
    knots: int = 0
    labels: bool = False
    reference: str | None = None

    @property
    def plain(self) -> bool:
        return self.power == self.powers == 1 and not self.knots


def _refusal(message: str) -> InputError:
    return InputError(message, "formula")


@dataclass
class Reader:
    columns: Collection[str]

    def parse(self, text: str) -> ast.expr:
        if text in self.columns:
            return ast.Call(ast.Name("Q"), [ast.Constant(text)], [])
        text = re.sub(r"`([^`]*)`", lambda name: f"Q({name[1]!r})", text)
        try:
            return ast.parse(text, mode="eval").body
        except (SyntaxError, ValueError, RecursionError):
            return ast.Name(text)

    def factor(self, node: ast.expr) -> Factor:
        match node:
            case ast.Call(ast.Name("Q"), [ast.Constant(str(name))]):
                return self._column(name)
            case ast.Name() | ast.Attribute(ast.Name() | ast.Attribute()):
                return self._column(ast.unparse(node))
            case ast.Call(ast.Name("I"), [inner]):
                return self.factor(inner)
            case ast.Call(
                ast.Name("log"),
                [
                    ast.BinOp(inner, ast.Add(), ast.Constant(1))
                    | ast.BinOp(ast.Constant(1), ast.Add(), inner)
                ],
            ):
                return self._wrapped(node, inner, log="log1p")
            case ast.Call(ast.Name("log" | "log1p" as log), [inner], []):
                return self._wrapped(node, inner, log=log)
            case ast.BinOp(inner, ast.Pow() | ast.BitXor(), ast.Constant(int(power))) if power > 0:
                return self._wrapped(node, inner, power=power)
            case ast.Call(ast.Name(name), [inner, *_]) if name in (*SPLINES, "poly"):
                if size := _argument(node, ("df", "degree"), int, ("raw", "constraints")):
                    centred = name == "cr" and any(k.arg == "constraints" for k in node.keywords)
                    sizes = (
                        {"powers": size}
                        if name == "poly"
                        else {"knots": size + SPLINES[name] + centred}
                    )
                    straight = sizes.get("knots", MIN_KNOTS) < MIN_KNOTS
                    return self._wrapped(node, inner, **{} if straight else sizes)
            case ast.Call(ast.Name(name), [inner], []) if name in LABELS:
                return self._wrapped(node, inner, labels=True)
            case ast.Call(ast.Name("C"), [inner, ast.Call(ast.Name("Treatment")) as coding], []):
                if (
                    level := _argument(coding, ("reference",), str | int | float, first=0)
                ) is not None:
                    return self._wrapped(node, inner, labels=True, reference=label_of(level))
        raise _unknown(node)

    def _column(self, name: str) -> Factor:
        if name not in self.columns:
            raise _refusal(
                f"The table has no column named {name}.{did_you_mean(name, self.columns)}"
            )
        return Factor(name)

    def _wrapped(self, node: ast.expr, inner: ast.expr, **use: Any) -> Factor:
        """Only a curve can go around a log, and nothing around anything else."""
        factor = self.factor(inner)
        if not factor.plain or factor.labels or (factor.log and {"log", "labels"} & use.keys()):
            raise _unknown(node)
        return replace(factor, **use)


def _argument(
    call: ast.Call, names: tuple[str, ...], kind: Any, ignored: tuple[str, ...] = (), first: int = 1
) -> Any:
    """The one constant that a call takes by place or by name, or None."""
    given = [*call.args[first:], *(k.value for k in call.keywords if k.arg in names)]
    known = all(keyword.arg in (*names, *ignored) for keyword in call.keywords)
    value = (
        given[0].value if known and len(given) == 1 and isinstance(given[0], ast.Constant) else None
    )
    return value if isinstance(value, kind) else None


def _unknown(node: ast.expr) -> InputError:
    return _refusal(
        f"A formula cannot have {ast.unparse(node)}. It takes columns, C(), log(), I(x**2), "
        "poly(x, 3), "
        "ns(x, df=3) and offset(). Put anything else in a column of its own."
    )


def _degree(node: Any) -> int:
    """The most columns in one product. It is checked first, since products expand explosively."""
    if not hasattr(node, "operator"):
        return 1
    symbol, degrees = node.operator.symbol, [_degree(each) for each in node.args]
    if symbol in ("^", "**"):
        return degrees[0] * (int(str(node.args[1])) if str(node.args[1]).isdecimal() else 3)
    return sum(degrees) if symbol in (":", "*", "/", "in") else max(degrees, default=1)


def _terms(formula: str, usable: list[str]) -> list[list[list[str]]]:
    """The left side, the right side and any part after a bar, as terms and their factors."""
    from formulaic.errors import FormulaicError
    from formulaic.parser import DefaultFormulaParser

    parser, text = DefaultFormulaParser(), _NAMESPACE.sub("", formula)
    context = {"__formulaic_variables_available__": usable}
    try:
        if len(text) > MAX_LENGTH:
            raise _refusal(f"A formula can have up to {MAX_LENGTH:,} characters.")
        if _degree(parser.get_ast(text, context=context)) > 2:
            raise _refusal("A formula cannot have products of three or more columns.")
        terms: Any = parser.get_terms(text, context=context)
        sides = [terms.lhs, *(terms.rhs if isinstance(terms.rhs, tuple) else [terms.rhs])]
        return [[[factor.expr for factor in term.factors] for term in side] for side in sides]
    except InputError:
        raise
    except (
        FormulaicError,
        SyntaxError,
        ValueError,
        AttributeError,
        TypeError,
        RecursionError,
    ) as error:
        cause = f" {str(error).splitlines()[0]}" * isinstance(error, FormulaicError)
        raise _refusal(f"Write the formula as target ~ terms.{cause}") from None


def formula_options(formula: str, dataset: Dataset, roles: Collection[str] = ()) -> dict[str, Any]:
    """A dot stands for every usable column that has none of the `roles`."""
    dotted = re.search(r"(?<!\w)\.(?!\w)", formula)
    unused = {*roles, *(suggested_exclusions(dataset) if dotted else ())}
    left, right, *absorbed = _terms(formula, [name for name in dataset.kinds if name not in unused])
    reader = Reader(dataset.kinds)
    if len(left) != 1 or len(left[0]) != 1 or len(absorbed) > 1:
        raise _refusal("A formula has one target before the ~, and one | at most.")
    options = _target(reader, reader.parse(left[0][0])) | {
        "intercept": ["1"] in right or bool(absorbed)
    }
    options["absorb"] = absorb = [
        _absorbed(reader, term) for side in absorbed for term in side if term != ["1"]
    ]
    uses, pairs, smooths = defaultdict[str, list[Factor]](list), [], []
    for term in (term for term in right if term != ["1"]):
        match [reader.parse(text) for text in term]:
            case [ast.Call(ast.Name("offset"), [inner])]:
                size = reader.factor(inner)
                role = "exposure" if size.log == "log" else "offset"
                if size != Factor(size.column, size.log) or size.log == "log1p" or role in options:
                    raise _unknown(reader.parse(term[0]))
                options[role] = size.column
            case [ast.Call(ast.Name("s"), columns, [])]:
                smooths.append([reader.factor(each).column for each in columns])
            case [ast.Call(ast.Name("I"), [ast.BinOp(first, ast.Mult(), second)])] | [
                first,
                second,
            ]:
                pairs.append((reader.factor(first), reader.factor(second)))
            case [node]:
                uses[(factor := reader.factor(node)).column].append(factor)
    for name in (name for columns in smooths for name in columns if name not in uses):
        uses[name].append(Factor(name))
    # A dot also brings in the columns that the formula uses in another way.
    for name in list(uses) if dotted else ():
        if name in (
            *absorb,
            *(options.get(k) for k in ("target", "exposure", "offset", "trials")),
        ):
            del uses[name]
        elif any(each.log or each.labels for each in uses[name]):
            uses[name] = [each for each in uses[name] if each != Factor(name)]
    for pair in pairs:
        for side in pair:
            if not side.plain or not any(
                side.log == each.log for each in uses.get(side.column, ())
            ):
                raise _refusal(
                    f"The product of {pair[0].column} and {pair[1].column} takes no curve, and "
                    "needs both as terms of their own: write a * b, or ns(a, df=3) + b + a:b."
                )
    options |= {
        "features": list(uses),
        "smooths": smooths,
        "interactions": [(a.column, b.column) for a, b in pairs],
    }
    return options | _column_options(uses, dataset)


def _target(reader: Reader, node: ast.expr) -> dict[str, Any]:
    match node:
        case ast.Call(ast.Name("cbind"), [hits, ast.BinOp(trials, ast.Sub(), same)]) if ast.dump(
            hits
        ) == ast.dump(same):
            return {"target": reader.factor(hits).column, "trials": reader.factor(trials).column}
        case ast.Call(ast.Name("boxcox"), [inner, ast.Constant(float(power) | int(power))]):
            return {"target": reader.factor(inner).column, "box_cox": power}
    factor = reader.factor(node)
    if factor != Factor(factor.column, factor.log):
        raise _unknown(node)
    return {"target": factor.column, "target_transform": factor.log}


def _absorbed(reader: Reader, term: list[str]) -> str:
    factor = reader.factor(reader.parse(term[0]))
    if len(term) > 1 or factor.log or not factor.plain:
        raise _refusal(f"Only columns can be absorbed, and not {':'.join(term)}.")
    return factor.column


def _column_options(uses: dict[str, list[Factor]], dataset: Dataset) -> dict[str, Any]:
    options: dict[str, Any] = {
        name: {} for name in ("transforms", "powers", "splines", "references")
    }
    options["categorical"] = []
    for name, factors in uses.items():
        if len({(each.log, each.labels) for each in factors}) > 1:
            raise _refusal(
                f"A formula can have {name} in one form only: as it is, its log, or its levels."
            )
        first, knots = factors[0], max(each.knots for each in factors)
        powers = {
            k
            for each in factors
            for k in ([each.power] if each.power > 1 else range(1, each.powers + 1))
        }
        if lacking := set(range(1, max(powers))) - powers:
            lower = name + f"**{min(lacking)}" * (min(lacking) > 1)
            raise _refusal(f"A power of {name} needs the lower ones too, and {lower} is absent.")
        numeric = dataset.kinds[name] == "numeric"
        # As in R and statsmodels, numbers are measured from the smallest.
        lowest = label_of(float(dataset.frame[name].min())) if first.labels and numeric else None
        settings = {
            "transforms": first.log,
            "splines": knots,
            "references": first.reference or lowest,
        }
        for option, value in (settings | {"powers": max(powers) * (len(powers) > 1)}).items():
            if value:
                options[option][name] = value
        options["categorical"] += [name] * (first.labels and numeric)
    return options


def written_out(dataset: Dataset, spec: ModelSpec) -> ModelSpec:
    """The spec with its formula turned into the options that it replaces."""
    if not spec.formula:
        return spec
    options = formula_options(spec.formula, dataset, spec.roles[1:])
    cleared = {name: ModelSpec.model_fields[name].default for name in TERM_OPTIONS}
    kept = {
        option: {k: v for k, v in getattr(spec, option).items() if k in options["features"]}
        | options.get(option, {})
        for option in PER_COLUMN
        if option not in TERM_OPTIONS and getattr(spec, option)
    }
    options["absorb"] = options["absorb"] or spec.absorb
    # Other software merges no levels, and a formula should give the same model.
    return spec.revise(**cleared | options | {"rare_levels": {}} | kept, formula=None)


def formula_of(spec: ModelSpec) -> str:
    def quoted(name: str) -> str:
        return name if re.fullmatch(r"[^\W\d][\w.]*", name) else f"`{name}`"

    def main(name: str, log: str | None) -> str:
        text = f"C({quoted(name)})" if name in spec.categorical else quoted(name)
        return f"{log}({text})" if log else text

    mains = {name: main(name, spec.transforms.get(name)) for name in spec.features or ()}
    terms = []
    for name, text in mains.items():
        terms.append(f"ns({text}, df={spec.splines[name] - 1})" if name in spec.splines else text)
        terms += [f"I({text}**{power})" for power in range(2, spec.powers.get(name, 1) + 1)]
    terms += [f"{mains[first]}:{mains[second]}" for first, second in spec.interactions]
    terms += [f"s({', '.join(map(quoted, columns))})" for columns in spec.smooths]
    terms += [
        f"offset({main(k, log)})" for k, log in ((spec.exposure, "log"), (spec.offset, None)) if k
    ]
    left = main(spec.target, spec.target_transform)
    if spec.box_cox:
        left = f"boxcox({left}, {spec.box_cox:g})"
    if spec.trials:
        left = f"cbind({left}, {quoted(spec.trials)} - {left})"
    absorbed = f" | {' + '.join(map(quoted, spec.absorb))}" * bool(spec.absorb)
    return f"{left} ~ {' + '.join(terms)}{' - 1' * (not spec.intercept)}{absorbed}"
