"""A relay on loopback that loses answers."""

import asyncio
from contextlib import asynccontextmanager, closing, suppress


@asynccontextmanager
async def lossy_proxy(port, loses):
    """Yield the port of a relay to `port`, which hangs up on a success whenever `loses()`.

    A server begins its answer only after the commit, so that is a write which its client
    cannot know about.
    """
    relays = set()

    async def relay(from_client, to_client):
        relays.add(asyncio.current_task())
        with closing(to_client), suppress(OSError):
            from_server, to_server = await asyncio.open_connection("127.0.0.1", port)
            await asyncio.gather(
                pump(from_client, to_server),
                pump(from_server, to_client, lambda data: data[:10] == b"HTTP/1.1 2" and loses()),
            )

    listener = await asyncio.start_server(relay, "127.0.0.1", 0)
    with closing(listener):
        yield listener.sockets[0].getsockname()[1]
    await asyncio.gather(*relays)


async def pump(reader, writer, hangs_up=lambda _: False):
    with closing(writer), suppress(OSError):
        while (data := await reader.read(2**16)) and not hangs_up(data):
            writer.write(data)
