"""A poor Wi-Fi between a browser and the rig: a TCP relay on loopback that delays, and can be cut."""

import asyncio
import random
import threading
from contextlib import suppress
from urllib.parse import urlsplit


class Wifi:
    """While `down`, nothing passes and nothing is refused. What was under way then is never delivered."""

    def __init__(self, address, delay_s=0.0, jitter_s=0.0, seed=0):
        self.down = False
        self._port, self._random = urlsplit(address).port, random.Random(seed)
        self._delays_s = delay_s - jitter_s, delay_s + jitter_s
        self._ready = threading.Event()
        self._thread = threading.Thread(target=asyncio.run, args=(self._serve(),), daemon=True)
        self._thread.start()
        self._ready.wait()
        self.address = address.replace(f":{self._port}/", f":{self._own_port}/")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join()

    async def _serve(self):
        self._loop, self._closing = asyncio.get_running_loop(), asyncio.Event()
        server = await asyncio.start_server(self._connect, "127.0.0.1", 0)
        self._own_port = server.sockets[0].getsockname()[1]
        self._ready.set()
        await self._closing.wait()
        server.close()

    async def _connect(self, reader, writer):
        writers = [writer]
        with suppress(OSError, asyncio.CancelledError):
            rig_reader, rig_writer = await asyncio.open_connection("127.0.0.1", self._port)
            writers.append(rig_writer)
            await asyncio.gather(self._carry(reader, rig_writer), self._carry(rig_reader, writer))
        for each in writers:
            each.close()

    async def _carry(self, reader, writer):
        due_s, broken = 0.0, False
        while data := await reader.read(1 << 20):
            if broken := broken or self.down:
                if not self.down:
                    break
                continue
            due_s = max(due_s + 1e-6, self._loop.time() + self._random.uniform(*self._delays_s))
            self._loop.call_at(due_s, lambda data=data: writer.is_closing() or writer.write(data))
        await asyncio.sleep(due_s + 1e-3 - self._loop.time())
        writer.close()
