"""The benchmark's jobs in Polars: peer.py JOB FILE prints the matches' measures as CSV.

Each is joins and shifts, written for its one rule, over the whole file in memory.
"""

import sys
from collections.abc import Callable

import polars as pl
from polars import col

WITHIN_MS = 10_000


def first_later(runs: pl.LazyFrame, rows: pl.LazyFrame, keys: list[str], span: int, fits: pl.Expr) -> pl.LazyFrame:
    """Moves each run on to the first later row of its window that fits. It looks through one span of time after another."""
    by_span = rows.with_columns(span=col("ts") // span).collect().lazy()
    waiting, moved = runs.with_columns(span=col("last") // span).collect(), []
    while waiting.height > 0:
        pairs = waiting.lazy().join(by_span, on=[*keys, "span"], maintain_order="right")
        moved.append(pairs.filter(col("ts") > col("last"), col("ts") - col("opened") < WITHIN_MS, fits).unique("opened", keep="first").collect())
        waiting = waiting.join(moved[-1], on="opened", how="anti").with_columns(col("span") + 1).filter(col("span") * span - col("opened") < WITHIN_MS)
    return pl.concat(moved).lazy()


def three_steps(ticks: pl.LazyFrame, keys: list[str], span: int, b_fits: pl.Expr, c_fits: pl.Expr) -> pl.LazyFrame:
    """ticks has a unique ts, and a label that the output shows."""
    useful = ticks.filter((col("volume") <= 50) | (col("volume") > 950)).collect().lazy()
    moved = {"last": col("ts"), "before": col("price")}
    runs = useful.filter(col("volume") > 990).select(*keys, opened="ts", a="label", **moved)
    runs = first_later(runs, useful.filter(col("volume") <= 50), keys, span, b_fits).select(*keys, "opened", "a", b="label", **moved)
    return first_later(runs, useful.filter(col("volume") > 950), keys, span, c_fits).select("a", "b", c="label")


def rising(ticks: pl.LazyFrame) -> pl.LazyFrame:
    return three_steps(ticks, ["symbol"], WITHIN_MS, col("price") > col("before"), col("price") > col("before"))


def chain(file: str) -> pl.LazyFrame:
    return rising(pl.scan_csv(file).with_columns(label="ts"))


def quotes(file: str) -> pl.LazyFrame:
    ts = col("time").str.to_datetime("%Y-%m-%dT%H:%M:%S%.3fZ", time_unit="ms").dt.epoch("ms")
    return rising(pl.scan_csv(file).with_columns(label="id", ts=ts))


def spread(file: str) -> pl.LazyFrame:
    ticks = pl.scan_csv(file).with_columns(label="ts")
    return three_steps(ticks, [], WITHIN_MS // 40, col("price") > col("before") + 1500, col("price") < col("before") - 3000)


def dip(file: str) -> pl.LazyFrame:
    ticks = pl.concat(pl.read_csv(file, columns=["ts", "symbol", "price"], schema_overrides={"symbol": pl.Categorical}).partition_by("symbol")).lazy()
    move = pl.when(col("symbol") == col("symbol").shift()).then(col("price").diff().sign()).otherwise(2)
    # One row for each stretch of like moves, with the times that a match can start at or show.
    stretches = (
        ticks.with_row_index("row")
        .with_columns(move=move)
        .with_columns(before=col("ts").shift(), second=col("ts").shift(-1))
        .filter(col("move") != col("move").shift(fill_value=3))
        .with_columns(length=col("row").shift(-1) - col("row"), bottom=col("before").shift(-1), top=col("before").shift(-2), stop=col("row").shift(-2))
        .filter(col("move") == -1, col("move").shift(-1) == 1, col("move").shift(-2) <= 0)
    )
    # A match takes its stop row too, which costs the next dip its first rows, or all of them.
    lost = (col("stop").shift().cast(pl.Int64) - col("row") + 2).clip(0).fill_null(0)
    dips = stretches.with_columns(lost=lost).with_columns(spoilt=col("lost") >= col("length"))
    row_in_chain = pl.int_range(pl.len()) - pl.when(~col("spoilt")).then(pl.int_range(pl.len())).forward_fill()
    dips = dips.with_columns(matched=row_in_chain % 2 == 0)
    lost = pl.when(col("matched").shift()).then("lost").otherwise(0)
    start = pl.when(lost == 0).then("before").when(lost == 1).then("ts").otherwise("second")
    return dips.with_columns(start=start).filter("matched").select("start", "bottom", "top")


def auth(file: str) -> pl.LazyFrame:
    lines = pl.scan_csv(file, has_header=False, separator="\x1f", quote_char=None, new_columns=["line"]).with_row_index("row")
    line = col("line")
    attempts = (
        lines.filter(line.str.contains(r" sshd\[\d+\]: (?:Failed password|Accepted )"))
        .select(
            "row",
            time=("2026 " + line.str.slice(0, 15)).str.to_datetime("%Y %b %e %T"),
            ip=line.str.extract(r"from (\S+) port"),
            success=line.str.contains(": Accepted ", literal=True),
            line=line,
        )
        .with_columns(failed=(~col("success")).cum_sum().over("ip").cast(pl.Int64))
        .collect()
    )
    expired = attempts.select("ip", time=col("time") + pl.duration(minutes=5), expired="failed")
    successes = attempts.filter("success").join_asof(expired, on="time", by="ip", check_sortedness=False).with_columns(col("expired").fill_null(0), kept=False)
    # A match uses up its failures, so whether one is kept hangs on those before. This settles in a few rounds.
    used = pl.when("kept").then("failed").shift().forward_fill().over("ip").fill_null(0)
    while True:
        counted = successes.with_columns(failures=col("failed") - pl.max_horizontal(used, "expired"))
        successes = counted.with_columns(kept=col("failures") >= 3)
        if successes["kept"].equals(counted["kept"]):
            return successes.lazy().filter("kept").select("ip", user=line.str.extract(r"for (?:invalid user )?(\S+) from"), failures="failures")


def audit(file: str) -> pl.LazyFrame:
    named = pl.Struct({"name": pl.String})
    schema = pl.Schema({
        "@timestamp": pl.String(), "serial": pl.Int64(), "event": pl.Struct({"category": pl.String}), "host": named,
        "process": pl.Struct({"name": pl.String, "parent": named}), "destination": pl.Struct({"port": pl.Int64}),
    })
    category, process = col("event").struct["category"], col("process").struct["name"]
    shell = (category == "process") & (col("process").struct["parent"].struct["name"] == "nginx") & (process == "bash")
    download = (category == "network") & (process == "curl") & (col("destination").struct["port"] == 443)
    time = col("@timestamp").str.to_datetime("%Y-%m-%dT%H:%M:%S%.3fZ")
    useful = pl.scan_ndjson(file, schema=schema).filter(shell | download).select("serial", host=col("host").struct["name"], time=time, shell=shell)
    later = {name: pl.when(~col("shell")).then(source).backward_fill().over("host") for name, source in (("download", "serial"), ("then", "time"))}
    return useful.with_columns(**later).filter("shell", col("then") - col("time") < pl.duration(minutes=1)).select("host", "serial", "download")


JOBS: dict[str, Callable[[str], pl.LazyFrame]] = {job.__name__: job for job in (quotes, auth, audit, chain, spread, dip)}

if __name__ == "__main__" and len(sys.argv) > 1:  # without a job it only starts up, so that this can be timed
    JOBS[sys.argv[1]](sys.argv[2]).collect().write_csv(sys.stdout.buffer)
