"""Stand-ins for what is on the other end of a connection. All are on loopback."""

import select
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx


@contextmanager
def fake_server(answer):
    """`answer(method, path, body)` gives a status and a body, or None to hang up. Yields the address."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if given := answer(self.command, self.path, body):
                self.send_response(given[0])
                self.send_header("Content-Length", str(len(given[1])))
                self.end_headers()
                self.wfile.write(given[1])

        do_POST = do_PATCH = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def forward(url, method, path, body):
    try:
        answer = httpx.request(method, url + path, content=body, verify=False, timeout=30)
    except httpx.TransportError:
        return None
    return answer.status_code, answer.content


@contextmanager
def relay(port):
    """Passes TCP on to a port while `flowing` is set. Yields its own port and that event."""
    flowing, closing = threading.Event(), threading.Event()

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", port)) as far, suppress(OSError):
                while not closing.is_set():
                    for end in select.select([self.request, far], [], [], 0.1)[0]:
                        if not (flowing.wait() and (data := end.recv(2**16))):
                            return
                        (self.request if end is far else far).sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        flowing.set()
        try:
            yield server.server_address[1], flowing
        finally:
            closing.set()
            flowing.set()
            server.shutdown()
