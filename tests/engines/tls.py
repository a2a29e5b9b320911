"""Mutual TLS on loopback, in front of the development server, which has none."""

import asyncio
import contextlib
import ssl
import subprocess
import threading


def _certificates(folder):
    def issue(name, *options):
        files = ["-keyout", f"{name}.key", "-out", f"{name}.pem", "-subj", f"/CN={name}"]
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
        subprocess.run(["openssl", "req", "-x509", *key, *files, *options], cwd=folder, check=True, capture_output=True)

    issue("ca")
    leaf = ["-addext", "subjectAltName=DNS:temporal.test", "-addext", "basicConstraints=critical,CA:FALSE"]
    issue("leaf", "-CA", "ca.pem", "-CAkey", "ca.key", *leaf)


async def _pump(reader, writer):
    with contextlib.closing(writer), contextlib.suppress(OSError):
        while data := await reader.read(1 << 16):
            writer.write(data)


@contextlib.contextmanager
def terminating(port, folder):
    """Gives the `[temporal]` settings that reach `port` through it."""
    _certificates(folder)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=folder / "ca.pem")
    context.load_cert_chain(folder / "leaf.pem", folder / "leaf.key")
    context.verify_mode = ssl.CERT_REQUIRED
    context.set_alpn_protocols(["h2"])

    async def relay(reader, writer):
        back_reader, back_writer = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(_pump(reader, back_writer), _pump(back_reader, writer))

    with asyncio.Runner() as runner:
        listener, stop = runner.run(asyncio.start_server(relay, "127.0.0.1", 0, ssl=context)), asyncio.Event()
        (thread := threading.Thread(target=runner.run, args=[stop.wait()])).start()
        files = {"tls_ca": "ca.pem", "tls_cert": "leaf.pem", "tls_key": "leaf.key"}
        try:
            address = f"127.0.0.1:{listener.sockets[0].getsockname()[1]}"
            yield {"address": address, "tls_name": "temporal.test"} | {k: str(folder / v) for k, v in files.items()}
        finally:
            runner.get_loop().call_soon_threadsafe(stop.set)
            thread.join()
            listener.close()
