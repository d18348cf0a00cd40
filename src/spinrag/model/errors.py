"""The errors that reach a user. Each message is one line that names the cause."""


class SpinragError(Exception):
    """The job could not be done."""


class UsageError(SpinragError, ValueError):
    """A URL, an option or an input file is wrong."""


class CollectionBusyError(SpinragError):
    """Another process is writing to the collection."""


def out_of_room(failure: str) -> SpinragError:
    return SpinragError(
        f"{failure}. What was stored is safe; make room on the disk and run the command again"
    )
