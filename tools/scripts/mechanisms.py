#!/usr/bin/env python3
"""Models each of LROC's mechanisms on and off, and rewrites that table of docs/reports/scheduling.md."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from figures import DOCS, rewrite, table

ROOT = Path(__file__).resolve().parents[2]
NEVER = 10**12


class Case(NamedTuple):
    mechanism: str
    off: str  # the pool's key that switches it off
    config: str
    cells: int
    devices: str | int  # a number is one CPU device with that many workers
    keys: tuple[str, ...] = ()  # of the pool, on both sides
    policy: str = "lroc"


CASES = [
    Case("least slack", "lroc.least_slack=false", "grid/light-beside-tdd", 38, "sim:a100*8"),
    Case("reorder", "lroc.reorder=false", "grid/64x16-both", 5, 64),
    Case("over-commit", "lroc.over_commit=false", "grid/mix", 2, 9),
    Case("coalesce", "lroc.coalesce=false", "grid/mix", 14, "sim:a100*2"),
    Case("partial issue", "lroc.partial=false", "grid/mix", 2, 9),
    Case("merged issue", "lroc.merge=false", "grid/mixed-numerology", 8, "sim:h100,sim:v100*2"),
    Case("batches", "lroc.batch=false", "grid/4t4r", 20, "sim:h100"),
    Case("spreading", "lroc.spread=off", "grid/128x32-both", 1, "sim:a100*8"),
    Case("keeping slots whole", "lroc.spread=always", "grid/64x32x4-100mhz", 7, "sim:l40s*8"),
    Case("the learnt mapping", "lroc.learn_mapping=false", "64x16-100mhz", 1, "sim:l40s*8"),
    Case(
        "pipelined copies",
        f"transfers.pipeline_from_bytes={NEVER}",
        "grid/64x32x4-100mhz",
        1,
        "sim:h100*4",
        ("transfers.peer_access=false",),
        "symbol",
    ),
    Case("recursive doubling", "transfers.broadcast_from_bytes=1", "64x16-100mhz", 1, "sim:l40s*8"),
    Case("concurrent broadcast", f"transfers.broadcast_from_bytes={NEVER}", "256x32-100mhz", 1, "sim:a100*8"),
]


def model(bbpool: str, case: Case, devices: str, *keys: str) -> str:
    command = [bbpool, "plan", str(ROOT / "configs" / f"{case.config}.yaml"), "--devices", devices]
    command += ["--cells", str(case.cells), "--only", case.policy, "--no-search", "--json"]
    if keys:
        command += ["--pool", ",".join(keys)]
    run = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)["policies"][case.policy]
    return f"{run['p50_us']:.0f} / {run['p99_us']:.0f} / {100 * run['miss_rate']:.1f} %"


def row(bbpool: str, case: Case) -> str:
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as profile:
        if isinstance(case.devices, int):
            worker = (ROOT / "tests" / "figures" / "cpu-worker.yaml").read_text()
            print(worker.replace("\nunits: 1\n", f"\nunits: {case.devices}\n"), file=profile, flush=True)
            devices, pool = f"sim:{profile.name}", f"{case.devices} CPU workers"
        else:
            devices, pool = case.devices, f"`{case.devices}`"
        on, off = model(bbpool, case, devices, *case.keys), model(bbpool, case, devices, *case.keys, case.off)
    keys = "".join(f", `{key}`" for key in case.keys) + (f", under `{case.policy}`" if case.policy != "lroc" else "")
    return f"| {case.mechanism} | {case.cells} x `{case.config}` on {pool}{keys} | {on} | {off} | `{case.off}` |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bbpool", help="the program")
    bbpool = parser.parse_args().bbpool
    text = table(["Mechanism", "Deployment", "On", "Off", "Switched off by"], (row(bbpool, case) for case in CASES))
    print(text)
    rewrite(DOCS / "reports" / "scheduling.md", "mechanisms", text)


if __name__ == "__main__":
    main()
