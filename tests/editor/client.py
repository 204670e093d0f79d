"""The editor's server, used as its page uses it."""

import json
import time
import urllib.error
import urllib.request
from urllib.parse import urlencode

import numpy as np

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def fetch(url, body=None, **headers):
    """The status and the content of a response."""
    data = None if body is None else json.dumps(body).encode()
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    try:
        with DIRECT.open(urllib.request.Request(url, data, headers), timeout=60) as response:
            return response.status, response.read()
    except urllib.error.HTTPError as error:
        return error.code, error.read()


class Client:
    def __init__(self, url):
        self.url = url

    def get(self, path):
        status, content = fetch(self.url + path)
        assert status == 200, content
        return json.loads(content)

    @property
    def state(self):
        return self.get("state")

    @property
    def names(self):
        return [entry["name"] for entry in self.state["classes"]]

    def question(self):
        place = self.get("question")["question"]
        return place["row"], place["column"]

    def post(self, path, status=200, **body):
        found, content = fetch(self.url + path, {"revision": self.state["revision"], **body})
        assert found == status, content
        return json.loads(content)

    def act(self, kind, **body):
        return self.post("act", kind=kind, **body)

    def tell(self, places):
        for row, column, name in places:
            self.act("tell", row=row, column=column, name=name)

    def wait_until_ready(self):
        deadline = time.monotonic() + 60
        while self.state["ready"] < 1:
            assert time.monotonic() < deadline
            time.sleep(0.02)

    def labels(self, top, bottom, left, right, step):
        query = urlencode({"top": top, "bottom": bottom, "left": left, "right": right, "step": step})
        status, content = fetch(f"{self.url}labels?{query}")
        assert status == 200, content
        return np.frombuffer(content, np.uint8).reshape(bottom - top, right - left)
