"""The certificate authorities that a crawl trusts."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import certifi

from spinrag.model.errors import UsageError


@contextmanager
def ca_bundle_path(extra: str | None) -> Iterator[str]:
    """Yield the path of the system's PEM bundle, joined with the file `extra` if there is one."""
    system = ssl.get_default_verify_paths().cafile or certifi.where()
    if extra is None:
        yield system
        return
    with TemporaryDirectory(prefix="spinrag-") as scratch:
        bundle = Path(scratch, "authorities.pem")
        bundle.write_bytes(Path(system).read_bytes() + b"\n" + read_ca_cert(extra))
        yield str(bundle)


def read_ca_cert(path: str) -> bytes:
    try:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_verify_locations(path)
        return Path(path).read_bytes()
    except ssl.SSLError:
        raise UsageError(f"--ca-cert: {path} holds no certificate in PEM form") from None
    except OSError as error:
        raise UsageError(f"--ca-cert: cannot read {path}: {error.strerror}") from None
