"""A model's terms in a terminal. Each is drawn by its shape, whatever its encoding."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import pairwise

from lindisc.cli.output import Document, print_table, say, text_of

_BARS = "▁▂▃▄▅▆▇█"
_CURVE_WIDTH = 32
_EXTREMES = 3


def show_terms(model: Document, terms: Sequence[Document], limit: int | None) -> None:
    rows = []
    for term in terms[:limit]:
        # Of several scores, the one that the term moves most.
        score = term["influences"].index(max(term["influences"]))
        speaks_for = model["positive_class"] if len(term["influences"]) == 1 else model["classes"][score]
        for index, line in enumerate(_lines(term, score)):
            rows.append([term["name"], term["influence"], speaks_for, line] if index == 0 else ["", None, "", line])
    print_table(["term", "influence", "score of", "adds"], rows)
    if limit is not None and len(terms) > limit:
        say(f"and {len(terms) - limit:,} terms of less influence: lindisc models show {model['id']} --all")


def _lines(term: Document, score: int) -> Iterator[str]:
    if slope := term["slope"]:
        yield f"{slope['values'][score]:+.3g} per unit"
    if levels := term["levels"]:
        yield _extremes([(level["label"], level["values"][score]) for level in levels])
    for curve in term["curves"] or ():
        yield (f"{curve['name']}: " if len(term["curves"]) > 1 else "") + _curve(curve, score)
    if grid := term["grid"]:
        places = (f"{row} and {column}" for row in grid["rows"]["labels"] for column in grid["columns"]["labels"])
        values = (cell[score] for row in grid["values"] for cell in row)
        yield _extremes(list(zip(places, values, strict=True)), 1)
    for words in (term["words"] or [])[:8]:
        yield f"{text_of(words['label'])}: {' | '.join(words['words'][:6])}"


def _extremes(effects: list[tuple[str, float]], count: int = _EXTREMES) -> str:
    texts = [f"{place} {value:+.2f}" for place, value in sorted(effects, key=lambda effect: -effect[1])]
    return ", ".join(texts if len(texts) <= 2 * count else [*texts[:count], "…", *texts[-count:]])


def _curve(curve: Document, score: int) -> str:
    """Its points lie evenly apart, which gives most room to where the samples are."""
    points = [point for point in curve["points"] if point["at"] is not None]
    if len(points) < 2:
        return _extremes(
            [(point["label"] or text_of(point["at"]), point["values"][score]) for point in curve["points"]]
        )
    values = [point["values"][score] for point in points]
    low, high, spans = min(values), max(values), list(pairwise(values))
    bars = ""
    for step in range(_CURVE_WIDTH):
        place = step / (_CURVE_WIDTH - 1) * len(spans)
        left, right = spans[index := min(int(place), len(spans) - 1)]
        bars += _BARS[round((left + (right - left) * (place - index) - low) / (high - low or 1) * (len(_BARS) - 1))]
    first, last = (_place(curve, point) for point in (points[0], points[-1]))
    return f"{bars}  {low:+.2f} to {high:+.2f}, from {first} to {last}"


def _place(curve: Document, point: Document) -> str:
    if curve["axis"] == "time":
        return f"{datetime.fromtimestamp(0, UTC) + timedelta(seconds=point['at']):%Y-%m-%d}"
    return str(point["label"] or text_of(point["at"]))
