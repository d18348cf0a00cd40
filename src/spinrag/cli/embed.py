"""The `embed` command adds vectors, and shows its progress."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

import spinrag
from spinrag.cli import progress
from spinrag.cli.output import Styled, echo_err, echo_json
from spinrag.cli.shared_options import CollectionOption, JsonOption, collection_flag
from spinrag.model.text import count, duration

OnProgress = Callable[[int, int], None]


def embed(
    model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME-OR-FOLDER",
            help="An ONNX model on Hugging Face, or in a folder. The collection remembers it."
            " Default: Xenova/all-MiniLM-L6-v2, which knows English.",
        ),
    ] = None,
    json: JsonOption = False,
    collection: CollectionOption = None,
) -> None:
    """Add vectors, so that searches also go by meaning. Later crawls keep them current.

    It needs the extra `semantic`. To search by words alone again, delete the collection's folder
    `vectors`.

    Examples:
      spinrag embed
      spinrag embed --model sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
    """
    progress.stop_on_sigterm()
    started = time.monotonic()
    try:
        with _bar() if sys.stderr.isatty() else _lines() as on_progress:
            result = spinrag.Collection(collection).embed(model, on_progress=on_progress)
    except KeyboardInterrupt:
        echo_err(progress.STOPPED_EARLY)
        raise
    if json:
        echo_json(result)
    done = f"Done in {duration(time.monotonic() - started)}: "
    echo_err(Styled(done, "bold"), f"vectors of {result.model} for {count(result.pages, 'page')}.")
    if result.other_languages:
        echo_err(
            f"The model does not know the language of {count(result.other_languages, 'page')},"
            " so only words find those. --model chooses a multilingual one."
        )
    echo_err(f"Next: spinrag search{collection_flag(collection)} A QUESTION")


@contextmanager
def _bar() -> Iterator[OnProgress]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task("Embedding")

    def update(done: int, total: int) -> None:
        bar.update(task, completed=done, total=total)
        bar.start()  # not earlier, as a download shows a bar of its own

    try:
        yield update
    finally:
        bar.stop()


@contextmanager
def _lines() -> Iterator[OnProgress]:
    # The client of Hugging Face draws its progress bars even in a log file.
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    due = time.monotonic()

    def update(done: int, total: int) -> None:
        nonlocal due
        if done < total and time.monotonic() >= due:
            echo_err(f"Embedding: {done:,} of {count(total, 'URL')} done")
            due = time.monotonic() + progress.LOG_SECONDS

    yield update
