"""A file server on loopback, which can refuse and say as little as real ones do."""

import http.server
import re
import threading
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

import rasterio.shutil


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.requests.append((self.command, self.path, self.headers.get("Authorization")))
        file = server.folder / unquote(self.path.partition("?")[0]).lstrip("/")
        wanted = re.match(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        start = int(wanted[1]) if wanted else 0
        if status := server.refuse(self.command, start):
            return self.send_error(status)
        if not file.is_file():
            return self.send_error(404)

        data = file.read_bytes()
        body = data[start : int(wanted[2]) + 1] if wanted else data
        self.send_response(206 if wanted else 200)
        if wanted:
            self.send_header("Content-Range", f"bytes {start}-{start + len(body) - 1}/{len(data)}")
        if server.tells == "ETag":
            self.send_header("ETag", f'"{file.stat().st_mtime_ns}"')
        if server.tells == "Last-Modified":
            self.send_header("Last-Modified", self.date_time_string(file.stat().st_mtime))
        self.send_header("Accept-Ranges", "bytes")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            server.sent[file.name] += len(body)
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


class Server(http.server.ThreadingHTTPServer):
    tells = "ETag"  # the header by which it tells of a change, if any

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), Handler)
        self.folder = folder
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}"
        self.requests = []
        self.sent = Counter()  # bytes, by the name of the file

    def refuse(self, method, start):
        """The status with which to refuse a request for the bytes from `start` on, if any."""

    def handle_error(self, request, address):
        """GDAL hangs up when it has seen enough."""


@contextmanager
def serving(folder):
    with Server(folder) as server:
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        yield server
        server.shutdown()


def vrt_over(url, like):
    """Write a VRT over a URL that serves the file `like`, and return its path."""
    vrt = Path("over.vrt")
    rasterio.shutil.copy(like, vrt, driver="VRT")
    vrt.write_text(vrt.read_text().replace(f">{like}<", f">/vsicurl/{url}<"))
    return str(vrt)
