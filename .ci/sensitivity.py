#!/usr/bin/env python3
"""Decode the shared fading scenarios at their target SNRs: sensitivity.py SHARED FOLDER BBPOOL [BLOCKS]

Each must lose at most a tenth of its blocks, and give none that was not sent.
"""

import json
import math
import subprocess
import sys
from pathlib import Path
from typing import Any

import yaml


def check(shared: Path, folder: Path, bbpool: str, scenario: dict[str, Any], blocks: int) -> bool:
    text = (shared / "sensitivity" / scenario["name"] / "cell.yaml").read_text()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "cell.yaml").write_text(text)
    slots = math.ceil(blocks / len(yaml.safe_load(text)["cells"][0]["uplink"]["users"]))
    make = [sys.executable, str(shared / "oracle/make_case.py"), str(folder), "--slots", str(slots)]
    subprocess.run([*make, "--snr", str(scenario["target_db"]), *scenario["flags"].split()], check=True)
    decode = [bbpool, "decode", str(folder / "cell.yaml"), str(folder / "rx.sigmf-meta"), "--devices", "cpu:1"]
    lines = subprocess.run(decode, check=True, capture_output=True, text=True).stdout.splitlines()
    got = {block["payload"] for block in map(json.loads, lines) if block["crc_ok"]}
    sent = {json.loads(line)["payload"] for line in (folder / "expected.jsonl").read_text().splitlines()}
    lost = len(sent - got) / len(sent)
    print(f"{scenario['name']}: {lost:.1%} of {len(sent)} blocks lost, {len(got - sent)} wrong")
    return lost <= 0.1 and got <= sent


def main() -> int:
    shared, folder, bbpool = Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3]
    blocks = int(sys.argv[4]) if len(sys.argv) > 4 else 1200
    scenarios = yaml.safe_load((shared / "sensitivity/scenarios.yaml").read_text())
    good = sum(check(shared, folder / scenario["name"], bbpool, scenario, blocks) for scenario in scenarios)
    print(f"{good} passed, {len(scenarios) - good} failed")
    return int(good < len(scenarios))


if __name__ == "__main__":
    sys.exit(main())
