"""The baseline for calls: a bare aiohttp loop that posts the given bodies and parses each response."""

import asyncio
import json
import sys
import time
from pathlib import Path
from typing import Any

import aiohttp


async def post_all(url: str, bodies: list[dict[str, Any]], in_flight: int) -> None:
    todo = iter(bodies)
    connector = aiohttp.TCPConnector(limit=in_flight)
    async with aiohttp.ClientSession(connector=connector, headers={"Authorization": "Bearer any"}) as session:

        async def work() -> None:
            for body in todo:
                async with session.post(f"{url}/chat/completions", json=body, raise_for_status=True) as response:
                    await response.json()

        await asyncio.gather(*(work() for _ in range(in_flight)))


def main(url: str, file: str, in_flight: str) -> None:
    """Prints the loop's own time and CPU, without those of starting and of reading the file."""
    with Path(file).open(encoding="utf-8") as lines:
        bodies = [json.loads(line) for line in lines]
    wall, cpu = time.perf_counter(), time.process_time()
    asyncio.run(post_all(url, bodies, int(in_flight)))
    print(json.dumps({"seconds": time.perf_counter() - wall, "cpu": time.process_time() - cpu}))


if __name__ == "__main__":
    main(*sys.argv[1:])
