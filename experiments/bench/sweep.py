"""The eight-run command on two cores, its repeat, and tables from a large store."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from experiments.bench.checkouts import HERE, rival
from experiments.bench.measure import table, times
from experiments.bench.plan import Plan
from experiments.bench.processes import command, scratch

GRID, RUNS = "-m model=childsum,binary quant=bc,tc,bwn,twn", 8
TABLES = "-m qtl.tables", "-m qtl.tables --by model,quant"


def report(plan: Plan) -> Iterator[str]:
    cores = min(2, len(os.sched_getaffinity(0)))
    yield (
        f"`python -m qtl.run {GRID}` as typed, on {cores} cores, in an empty folder, with the data "
        "and the kernels cached. Then the same command again, which finds its runs finished."
    )
    checkouts = {rival(plan.against): plan.against} if plan.against else {}
    with scratch() as folder:
        seconds = {}
        for name, checkout in (checkouts | {"qtl": HERE}).items():
            warm_up = f"-m qtl.run {GRID.replace('bc,tc,bwn,', '')} recipe.epochs=1".split()
            command(folder / "warm-up" / name, *warm_up, checkout=checkout, cores=cores)
            seconds[name] = [
                command(folder / name, *plan.run(GRID), checkout=checkout, cores=cores)
                for _ in range(2)
            ]
        ours = seconds["qtl"][0]
        yield table(
            ("", "Seconds", "qtl's speed over it", "Again, s", "Time over the first"),
            (
                (name, f"{first:.1f}", times(first / ours), f"{again:.1f}", times(again / first))
                for name, (first, again) in seconds.items()
            ),
        )

        yield "### A large store"
        yield "The sweep's rows in SQLite are copied under other seeds, curves included."
        lines = {f"`python {line}`": line.split() for line in TABLES}
        lines["The finished sweep again"] = plan.run(GRID)
        command(folder / "qtl", *TABLES[0].split())  # Matplotlib lists its fonts once
        few = {name: command(folder / "qtl", *line, cores=cores) for name, line in lines.items()}
        _copy_runs(folder / "qtl" / "mlflow.db", plan.tabled // RUNS - 1)
        many = {name: command(folder / "qtl", *line, cores=cores) for name, line in lines.items()}
        yield table(
            ("", f"{RUNS} runs, s", f"{plan.tabled:,} runs, s", "Growth"),
            ((n, f"{few[n]:.1f}", f"{many[n]:.1f}", times(many[n] / few[n])) for n in lines),
        )


def _copy_runs(store: Path, copies: int) -> None:
    """MLflow's client would take minutes."""
    value = "CASE key WHEN 'seed' THEN n WHEN 'signature' THEN value || n ELSE value END"
    changed = {"run_uuid": "substr(run_uuid, 1, 24) || printf('%08x', n)", "value": value}
    with closing(sqlite3.connect(store)) as database, database:
        database.execute("CREATE TEMP TABLE copies (n)")
        database.executemany("INSERT INTO copies VALUES (?)", zip(range(1, copies + 1)))
        for name in "runs", "params", "tags", "metrics", "latest_metrics":
            columns = [column for _, column, *_ in database.execute(f"PRAGMA table_info({name})")]
            cells = ", ".join(changed.get(column, column) for column in columns)
            database.execute(f"INSERT INTO {name} SELECT {cells} FROM {name}, copies")
