"""Writes the measurements as Markdown tables and an SVG chart."""

import math
import re
from pathlib import Path

from benchmarks.speed.measures import Bench
from benchmarks.speed.workload import BUDGET, LARGE_BUDGET, MEDIUM, SHORT, STRATEGIES

_COLUMNS = ("Transom", "floor", "Agents SDK", "LangChain", "LangChain, tiktoken")
_ROWS = {
    f"8,000-token window, {SHORT} messages": (BUDGET, SHORT),
    f"8,000-token window, {MEDIUM:,} messages": (BUDGET, MEDIUM),
    f"128,000-token window, {MEDIUM:,} messages": (LARGE_BUDGET, MEDIUM),
    "Append of one message": ("append", MEDIUM),
    "Append and 8,000-token window": ("turn", MEDIUM),
}


def side_by_side(bench: Bench) -> str:
    def cell(key: tuple[object, ...]) -> str:
        timing = bench.timings.get(key)
        return f"{_ms(timing.median)} / {_ms(timing.p99)}" if timing else ""

    rows = [
        [label, *(cell((what, who, length)) for who in _COLUMNS)]
        for label, (what, length) in _ROWS.items()
    ]
    return _table(["Milliseconds: median / 99th percentile", *_COLUMNS], rows)


def comparisons(bench: Bench, long: int, soak_seconds: float) -> str:
    def ratio(over: tuple[object, ...], under: tuple[object, ...]) -> float:
        return bench.timings[over].median / bench.timings[under].median

    def to(who: str, what: object) -> float:
        return ratio((what, "Transom", MEDIUM), (what, who, MEDIUM))

    figures, append = bench.figures, ("append", "Transom", long)
    rows = {
        "8,000-token window: times as fast as LangChain": 1 / to("LangChain", BUDGET),
        "8,000-token window, relative to the floor": to("floor", BUDGET),
        "128,000-token window, relative to the floor": to("floor", LARGE_BUDGET),
    }
    for name in STRATEGIES:
        label = f"`{name}` from {long:,} messages, relative to that from {SHORT}"
        rows[label] = ratio((name, "Transom", long), (name, "Transom", SHORT))
    rows["Append, relative to the floor"] = to("floor", "append")
    rows["Append and window, relative to the Agents SDK's two calls"] = to("Agents SDK", "turn")
    for edit in ("replace", "remove"):
        label = f"{edit.title()} amid {long:,} messages, relative to an append"
        rows[label] = ratio((edit, "Transom", long), append)
    for who, how in (("Transom", "two requests"), ("Transom, one request", "one request")):
        rate, floor = figures[f"turns, {who}"], figures["turns, floor"]
        label = f"64 agents, {how}: {rate:,.0f} turns a second"
        rows[f"{label}, relative to the floor's {floor:,.0f}"] = rate / floor
    bulk_rate = MEDIUM / bench.timings["bulk", "Transom"].median * 1000
    label = f"Bulk append: {bulk_rate:,.0f} messages a second, relative to tiktoken's rate"
    rows[label] = ratio(("bulk", "tiktoken"), ("bulk", "Transom"))
    early = f"{figures['memory early']:.0f} after a tenth of that"
    rows[f"A worker's MB after {soak_seconds:.0f} s of load ({early})"] = figures["memory late"]
    return _table(["Measure", "Figure"], [[label, _ms(figure)] for label, figure in rows.items()])


def costs(bench: Bench) -> str:
    figures = bench.figures
    rows = [
        ["Processor time in Transom", f"{figures['server seconds a turn'] * 1000:.2f} ms"],
        ["Processor time in Postgres", f"{figures['Postgres seconds a turn'] * 1000:.2f} ms"],
        ["Write-ahead log", f"{figures['bytes logged a turn']:,.0f} bytes"],
        ["Tables and indexes", f"{figures['bytes stored a turn']:,.0f} bytes"],
        ["The same for a message appended in bulk", f"{figures['bytes stored']:,.0f} bytes"],
    ]
    turn = f"A turn under load: a message of {figures['bytes sent']:.0f} bytes, and a window"
    return _table([turn, "Takes"], rows)


def chart(bench: Bench) -> str:
    """Dots on a logarithmic axis, on which a bar's length would mean nothing."""

    def x(milliseconds: float) -> float:
        return round(190 + 110 * (math.log10(milliseconds) + 0.5), 1)

    marks = [
        f'<path d="M{x(tick)} 44V196" stroke="#888" stroke-opacity=".3"/>'
        f'<text x="{x(tick)}" y="214" text-anchor="middle">{tick:,} ms</text>'
        for tick in (1, 10, 100, 1000)
    ]
    for row, who in enumerate(_COLUMNS):
        median, y = bench.timings[BUDGET, who, MEDIUM].median, 62 + 29 * row
        colour = "#2f6fed" if who == "Transom" else "#888"
        marks.append(
            f'<text x="170" y="{y + 4}" text-anchor="end">{who}</text>'
            f'<circle cx="{x(median)}" cy="{y}" r="6" fill="{colour}"/>'
            f'<text x="{x(median) + 12}" y="{y + 4}">{_ms(median)} ms</text>'
        )
    title = f"An 8,000-token window from {MEDIUM:,} messages (median)"
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 700 230" width="700" fill="#777" '
        f'font-family="sans-serif" font-size="13" role="img"><title>{title}</title>\n'
        f'<text x="350" y="24" text-anchor="middle" font-size="15">{title}</text>\n'
        + "\n".join(marks)
        + "\n</svg>\n"
    )


def write_into(page: Path, text: str) -> None:
    between = re.compile(r"(?<=<!-- measured -->\n).*(?=<!-- /measured -->)", re.DOTALL)
    page.write_text(between.sub(lambda _: f"{text}\n", page.read_text()))


def _ms(value: float) -> str:
    return f"{value:,.0f}" if value >= 20 else f"{value:.2f}"


def _table(head: list[str], rows: list[list[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in (head, *rows)]
    return "\n".join([lines[0], "|" + "---|" * len(head), *lines[1:]])
