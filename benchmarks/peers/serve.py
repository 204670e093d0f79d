"""Serve a folder on loopback with byte ranges, like a cloud store: serve.py FOLDER MILLISECONDS LOG

It prints its URL, waits so long before each answer, and logs a line with the bytes of each.
"""

import re
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

FOLDER = Path(sys.argv[1])
DELAY = float(sys.argv[2]) / 1000
LOG = Path(sys.argv[3]).open("ab", buffering=0)  # noqa: SIM115


class Ranges(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        time.sleep(DELAY)
        path = FOLDER / Path(self.path.partition("?")[0]).name
        if not path.is_file():
            self.send_error(404)
            return
        size = path.stat().st_size
        first = 0
        last = size - 1
        asked = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))
        self.send_response(206 if asked else 200)
        if asked:
            first = int(asked[1])
            last = min(int(asked[2] or last), last)
            self.send_header("Content-Range", f"bytes {first}-{last}/{size}")
        self.send_header("Accept-Ranges", "bytes")
        self.send_header("ETag", f'"{path.stat().st_mtime_ns}"')
        self.send_header("Content-Length", str(last - first + 1))
        self.end_headers()
        sent = 0
        if self.command == "GET":
            with path.open("rb") as file:
                sent = self.connection.sendfile(file, first, last - first + 1)
        LOG.write(b"%d\n" % sent)

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


server = ThreadingHTTPServer(("127.0.0.1", 0), Ranges)
print(f"http://127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
