"""Load the served champion from 8 clients for a minute. Run it in a project that has a champion.

python benchmarks/serving.py
"""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil

from geardiag.cycles.table import read_table
from geardiag.settings.layout import CYCLES

from projects import Project, post

CLIENTS = 8
SECONDS = 60


def request_body() -> bytes:
    table = read_table(CYCLES)
    cycle = {channel.name: values.tolist() for channel, values in zip(table.channels, table.cycle(0), strict=True)}
    return json.dumps({"dataframe_records": [cycle]}).encode()


def keep_asking(url: str, body: bytes, until: float) -> list[tuple[int, float]]:
    results = []
    while (started := time.monotonic()) < until:
        results.append((post(url, body)[0], time.monotonic() - started))
    return results


def megabytes(server: psutil.Process) -> float:
    return sum(each.memory_info().rss for each in [server, *server.children(recursive=True)]) / 1e6


def main() -> None:
    body = request_body()
    with Project(Path.cwd()).serving_champion() as (url, server), ThreadPoolExecutor(CLIENTS) as pool:
        until = time.monotonic() + SECONDS
        clients = [pool.submit(keep_asking, url, body, until) for _ in range(CLIENTS)]
        memory = []
        for _ in range(SECONDS // 10):
            time.sleep(10)
            memory.append(megabytes(psutil.Process(server.pid)))
        statuses, latencies = np.array([result for client in clients for result in client.result()]).T
    print(f"{len(statuses):,} requests, {np.sum(statuses != 200)} errors, {len(statuses) / SECONDS:.0f} a second")
    print("Latency: median {:.0f} ms, 99th percentile {:.0f} ms".format(*1000 * np.percentile(latencies, [50, 99])))
    print("Memory every 10 s [MB]:", ", ".join(f"{each:.0f}" for each in memory))


if __name__ == "__main__":
    main()
