"""The handle by which Python holds a running editor."""

import threading
from contextlib import ExitStack, closing
from typing import Self

from segment.editor.session import Session
from segment.errors import require_extra
from segment.inputs.source import AnySource
from segment.model.model import Model
from segment.runs.request import Request


class Editor:
    """A running editor, from `segment.edit`. Use it in a `with` block, or call `close`.

    Attributes
    ----------
    url : str
        The address of its page. Whoever has that on this computer can edit.
    output : str
        The folder that it stores each edit in, and saves to.
    """

    def __init__(self, source: AnySource, request: Request, port: int) -> None:
        require_extra("editor", "`segment.edit`", "flask")
        self._closed = threading.Event()
        with ExitStack() as stack:
            stack.callback(self._closed.set)
            self._session = stack.enter_context(closing(Session(source, request)))

            from segment.editor.server import serving  # The scene is being read meanwhile.

            self.url = stack.enter_context(serving(self._session, port))
            self._stack = stack.pop_all()
        self.output = str(self._session.place.folder)

    @property
    def model(self) -> Model:
        """The model as it is edited so far."""
        return self._session.history.draft.model

    def wait(self) -> None:
        """Block until Ctrl-C, or until another thread closes it."""
        while not self._closed.wait(1):  # On Windows, an endless wait would not hear Ctrl-C.
            pass

    def close(self) -> None:
        """Stop serving. Every edit is stored already."""
        self._stack.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
