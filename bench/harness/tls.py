"""What it takes to serve sites as real ones are: a certificate, and their text in gzip."""

import gzip
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.harness.sites import Site

PACKED_TYPES = ("html", "css", "js", "svg", "txt", "xml")
GZIP_LEVEL = 6  # gzip's own default


@dataclass(frozen=True, slots=True)
class Tls:
    folder: Path

    @property
    def authority(self) -> Path:
        """For the crawlers to trust."""
        return self.folder / "authority.pem"

    @property
    def identity(self) -> Path:
        """The server's key and certificate."""
        return self.folder / "identity.pem"

    def packed(self, site: Site) -> Path:
        return self.folder / site.name


def prepare(served: Sequence[Site], folder: Path) -> Tls:
    """Text is packed beforehand, as a real server would not do that on the crawler's cores."""
    import trustme  # slow to load, and most users of `nginx` have no need of it

    tls, authority = Tls(folder), trustme.CA()
    folder.mkdir()
    authority.cert_pem.write_to_path(tls.authority)
    certificate = authority.issue_cert(*(site.address for site in served))
    certificate.private_key_and_cert_chain_pem.write_to_path(tls.identity)
    for site in served:
        _pack(site.folder, tls.packed(site))
    return tls


def _pack(source: Path, target: Path) -> None:
    for parent, _, names in os.walk(source, followlinks=True):
        copy = target / Path(parent).relative_to(source)
        copy.mkdir(exist_ok=True)
        for file in (Path(parent, name) for name in names):
            if file.suffix[1:] in PACKED_TYPES and file.is_file():
                (copy / f"{file.name}.gz").write_bytes(gzip.compress(file.read_bytes(), GZIP_LEVEL))
