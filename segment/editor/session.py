"""One model on one scene, open for editing."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from typing import NamedTuple, TypeVar

from segment.base.workers import Workers, thread_map
from segment.editor.actions import Action, Redo, Undo, Workbench
from segment.editor.drafts import Draft
from segment.editor.history import History
from segment.editor.saving import Place, Save, Saved, Saver
from segment.editor.views import Views
from segment.errors import InputError
from segment.inputs.source import AnySource
from segment.model.recipe import Recipe
from segment.runs.locks import lock
from segment.runs.pooling import settled_validity
from segment.runs.reader import SceneReader
from segment.runs.request import Request
from segment.runs.staging import writing_to
from segment.runs.teacher import Teacher
from segment.runs.workforce import open_workers
from segment.scenes.opening import open_scene

Outcome = TypeVar("Outcome")


class StaleError(InputError):
    """A page asked for a change to a draft that is no longer the current one."""


class Activity(NamedTuple):
    """What an edit or a save is doing."""

    title: str
    done: int
    total: int


class Session:
    """Edits take turns on one thread, which also opens and closes the scene, since GDAL's settings are a thread's."""

    def __init__(self, source: AnySource, request: Request) -> None:
        self.name = source.name
        self.activity: Activity | None = None
        self.failure: str | None = None  # of the work in the background
        self._closing = threading.Event()
        self._stack = ExitStack()
        self._editing = ThreadPoolExecutor(1)
        self._background = ThreadPoolExecutor(1)
        try:
            self._editing.submit(self._open, source, request).result()
        except BaseException:
            self.close()
            raise
        self._background.submit(self._prepare_views, request)

    def _open(self, source: AnySource, request: Request) -> None:
        enter = self._stack.enter_context
        model = request.given_model
        read = request.options.read
        threads = request.options.run.cores
        fresh_workers = enter(open_workers(request.options.run, self._note_activity))
        workers = enter(fresh_workers.keeping_blocks())
        self._background_workers = Workers(enter(thread_map(threads)), threads, self._stop_if_closing)

        validity = settled_validity(fill for fill in model.fills if fill.is_fill)
        scene = enter(open_scene(source, read, model.band_set, workers, validity))
        self.info = scene.info
        self.place = Place.of(source.name, scene.info.grid, request)
        file = self.place.history_file
        with writing_to(self.place.folder):
            file.parent.mkdir(parents=True, exist_ok=True)
            enter(lock(file.with_suffix(".lock"), self.place.folder, shared=False))
            self.history = enter(closing(History(file, Draft.of(model, scene.info.grid))))
            self.views = Views(scene, file.parent, Workers(workers.map, threads), self._stack)

        reader = enter(SceneReader(source, read, workers, wanted=model.band_set))
        self._workbench = Workbench(
            source=source,
            request=request,
            scene=scene,
            teacher=Teacher(reader, model, workers),
            workers=workers,
            answers_file=file.with_suffix(".csv"),
        )
        self._saver = Saver(
            place=self.place,
            history=self.history,
            source=source,
            request=request,
            grid=self.info.grid,
            workers=fresh_workers,
        )

    def close(self) -> None:
        """Stop all work, and close the scene."""
        if self._closing.is_set():
            return
        self._closing.set()
        self._background.shutdown(cancel_futures=True)
        self._editing.submit(self._stack.close).result()
        self._editing.shutdown()

    def act(self, action: Action) -> list[str]:
        """Carry out an action, store its result, and return what the user should be told."""

        def work(draft: Draft) -> list[str]:
            if isinstance(action, Undo | Redo):
                self.history.move(1 if isinstance(action, Redo) else -1)
                return []
            edited, notes = self._workbench.edited(draft, action)
            self.history.add(edited)
            return notes

        notes = self._in_turn(work, action.revision)
        self._background.submit(self._prepare_current)
        return notes

    def question(self) -> tuple[int, int] | None:
        """The row and the column to ask about next."""
        return self._in_turn(self._workbench.question)

    def save(self, save: Save) -> Saved:
        return self._in_turn(lambda draft: self._saver.save(draft, save.finishing), save.revision)

    def _in_turn(self, work: Callable[[Draft], Outcome], revision: int | None = None) -> Outcome:
        """Do some work on the current draft, which must have this revision if one is given."""

        def run() -> Outcome:
            self._stop_if_closing()
            current, draft = self.history.current()
            if revision not in (None, current):
                raise StaleError("The map was changed in another tab, and this one has caught up. Try that again.")
            try:
                with writing_to(self.place.folder):
                    return work(draft)
            finally:
                self.activity = None

        return self._editing.submit(run).result()

    def _prepare_views(self, request: Request) -> None:
        """Read the scene for the map that is shown, and then for those that edits may lead to."""
        self._prepare_current()
        with suppress(InputError):  # The first question will meet the same error, and show it.
            self._prepare(self._in_turn(lambda _: self._workbench.teacher.ground.features.recipe))
        self._prepare(request.given_model.recipe)

    def _prepare_current(self) -> None:
        self._prepare(self.history.draft.model.recipe)

    def _prepare(self, recipe: Recipe) -> None:
        try:
            with writing_to(self.place.folder):
                self.views.prepare(recipe, self._background_workers)
        except InputError as error:
            self.failure = str(error)

    def _note_activity(self, title: str, done: int, total: int) -> None:
        self._stop_if_closing()
        self.activity = Activity(title, done, total)

    def _stop_if_closing(self, *progress: object) -> None:
        if self._closing.is_set():
            raise InputError("The editor was closed.")
