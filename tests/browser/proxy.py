"""A reverse proxy on loopback, which marks requests as a real one does."""

import socket
import threading
from contextlib import contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer

MARKED = b"\r\nX-Forwarded-For: 127.0.0.1\r\nHost: "


def pump(source, sink, change):
    with suppress(OSError):
        while data := source.recv(2**16):
            sink.sendall(change(data))
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)


@contextmanager
def proxy_to(port):
    """Yields the proxy's own address."""

    class Handler(BaseRequestHandler):
        def handle(self):
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)) as upstream:
                threading.Thread(
                    target=pump, args=(upstream, self.request, bytes), daemon=True
                ).start()
                pump(self.request, upstream, lambda data: data.replace(b"\r\nHost: ", MARKED))

    with ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_address[1]}"
        server.shutdown()
