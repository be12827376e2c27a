"""Time every feature, each beside its peer in the same run. It takes about 75 minutes on 2 cores.

python benchmarks/everything.py [--data FOLDER] [--sizes 3000 30000 300000]
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from timing import command, measured

PEERS = ("cleaning", "storing", "apollo", "reading", "potts", "segmentation", "vae", "unmixing", "pages")
REAL = {
    "covid-serum/spectra.csv": ["--target", "diagnosis"],
    "saliva-covid": ["--target", "diagnosis"],
    "cartilage-map": ["--target", "region", "--independent"],
    "catecholamine-mixtures": ["--target", "dopamine_uM", "--group", "sample"],
}


def script(name, *arguments):
    subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py"), *map(str, arguments)], check=True)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--data", type=Path, help="The folder of the public data sets.")
    parser.add_argument("--sizes", type=int, nargs="*", default=[3000, 30_000, 300_000])
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    given, times = parser.parse_args(), {}
    with tempfile.TemporaryDirectory() as folder:
        for size in given.sizes:
            script("stages", size, "--times", file := Path(folder, "times.json"))
            times[size] = json.loads(file.read_text())
        if given.sizes:
            seconds = pd.DataFrame(times)
            growth = (seconds / seconds.shift(axis=1)).iloc[:, 1:].add_prefix("growth to ")
            print(seconds.join(growth).round(2).to_string(), flush=True)
            script("stages", min(given.sizes), "--patients", min(given.sizes) // 3)
        for number, (name, options) in enumerate(REAL.items() if given.data else ()):
            with measured(f"analyze {name}"):
                command("analyze", given.data / name, *options, "--study", Path(folder, str(number)))
    for name in given.peers:
        with measured(f"{name}.py in all"):
            script(name)


if __name__ == "__main__":
    main()
