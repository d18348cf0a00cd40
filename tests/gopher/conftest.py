from collections.abc import Callable, Iterator, Mapping

import pytest

from tests.gopher_servers import Hole, Route


@pytest.fixture
def dig() -> Iterator[Callable[..., Hole]]:
    """Starts scripted holes."""
    holes: list[Hole] = []

    def start(routes: Mapping[str, Route], fallback: Route = None) -> Hole:
        holes.append(Hole(routes, fallback))
        return holes[-1]

    yield start
    for hole in holes:
        hole.close()
