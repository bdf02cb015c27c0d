"""The benchmark's results as Markdown tables and a plot."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from tabulate import tabulate

Results = dict[str, dict[str, Any]]

COLUMNS: dict[str, Callable[[dict[str, Any]], str]] = {
    "Time": lambda row: duration(row["us"]),
    "One thread": lambda row: duration(row["one_thread_us"]),
    "GB/s": lambda row: f"{row['GB/s']:.0f}",
    "GFLOP/s": lambda row: f"{row['GFLOP/s']:.0f}",
    "Share of limit": lambda row: f"{row['share_of_limit']:.0%}",
    "Of main path": lambda row: f"{row['of_main_path']:.0%}",
    "Over C++": lambda row: duration(row["over_cpp_us"]),
    "Lead": lambda row: f"{row['peer_us'] / row['us']:.1f}x",
    "Peer": lambda row: row["peer"],
    "Through torch.ops.npu": lambda row: duration(row["npu_us"]),
    "compare, right": lambda row: f"{row['right_us'] / row['us']:.1f}x",
    "compare, all wrong": lambda row: f"{row['wrong_us'] / row['us']:.1f}x",
    "Case": lambda row: row["label"],
}


def duration(microseconds: float) -> str:
    return f"{microseconds:.1f} µs" if microseconds < 1000 else f"{microseconds / 1000:.1f} ms"


def select(results: Results, prefix: str) -> Results:
    return {name: row for name, row in results.items() if name.startswith(prefix)}


def with_ratios(results: Results) -> Results:
    """Adds the figures that compare two rows."""
    rows = {name: dict(row) for name, row in results.items()}
    for name, row in rows.items():
        group, operator, case = name.split("/")
        main = next(iter(select(rows, f"prefill/{operator}/").values()), None)
        if main and "share_of_limit" in row and row is not main:
            row["of_main_path"] = row["share_of_limit"] / main["share_of_limit"]
        if group == "python" and case == "1" and f"decode/{operator}/1" in rows:
            row["over_cpp_us"] = row["us"] - rows[f"decode/{operator}/1"]["us"]
    return rows


def cell(column: str, row: dict[str, Any]) -> str:
    try:
        return COLUMNS[column](row)
    except KeyError:
        return ""


def tables(results: Results) -> str:
    """One for each group, with the columns that it has figures for."""
    results = with_ratios(results)
    parts = []
    for group in dict.fromkeys(name.split("/")[0] for name in results):
        rows = sorted(select(results, f"{group}/").items(), key=lambda item: item[0].split("/")[1])
        columns = [column for column in COLUMNS if any(cell(column, row) for _, row in rows)]
        body = [[name.partition("/")[2], *(cell(column, row) for column in columns)] for name, row in rows]
        parts.append(tabulate(body, [group, *columns], tablefmt="github", disable_numparse=True))
    return "\n\n".join(parts)


def plot(results: Results, operators: list[str], path: Path) -> None:
    figure = Figure(figsize=(11, 5), layout="constrained")
    limits, leads = figure.subplots(1, 2, sharey=True)

    def scatter(axes: Any, rows_of: Callable[[str], list[float]], offset: float, **style: Any) -> None:
        points = [(value, i + offset) for i, operator in enumerate(operators) for value in rows_of(operator)]
        axes.scatter([x for x, _ in points], [y for _, y in points], **style)

    def shares(group: str, count: int | None = None) -> Callable[[str], list[float]]:
        return lambda op: [100 * row["share_of_limit"] for row in select(results, f"{group}/{op}/").values()][
            :count
        ]

    def lead(*cases: str) -> Callable[[str], list[float]]:
        rows = {op: [results.get(f"python/{op}/{case}") for case in cases] for op in operators}
        return lambda op: [row["peer_us"] / row["us"] for row in rows[op] if row]

    scatter(limits, shares("prefill", 1), -0.2, label="main path", marker="D", color="C0")
    scatter(limits, shares("variant"), 0, label="other modes and shapes", s=16, color="C1")
    scatter(limits, shares("random"), 0.2, label="random shapes", s=16, marker="x", color="C2")
    limits.set(xlabel="% of read bandwidth (matrix products: of multiply-add peak)", xlim=(0, None))
    limits.set(yticks=range(len(operators)), yticklabels=operators, ylim=(len(operators) - 0.5, -0.5))
    scatter(leads, lead("large"), -0.1, label="large", marker="D", color="C0")
    scatter(leads, lead("1", "32"), 0.1, label="1 and 32 tokens", s=16, color="C4")
    leads.set(
        xlabel="times faster than the best PyTorch form, through Python", xscale="log", xlim=(0.8, None)
    )
    leads.set_xticks([1, 2, 3, 5, 10, 20], labels=["1", "2", "3", "5", "10", "20"])
    for axes in (limits, leads):
        axes.grid(axis="x", alpha=0.3)
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False, fontsize="small")
    figure.savefig(path, dpi=110)
