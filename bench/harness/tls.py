"""Prepare a certificate and gzipped text, so that sites are served as real ones are."""

import gzip
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.harness.sites import Site

COMPRESSED_TYPES = ("html", "css", "js", "svg", "txt", "xml")
GZIP_LEVEL = 6  # gzip's own default


@dataclass(frozen=True, slots=True)
class Tls:
    folder: Path

    @property
    def authority(self) -> Path:
        """Return the certificate that the crawlers must trust."""
        return self.folder / "authority.pem"

    @property
    def identity(self) -> Path:
        """Return the file with the server's key and certificate."""
        return self.folder / "identity.pem"

    def compressed_folder(self, site: Site) -> Path:
        return self.folder / site.name


def prepare(served: Sequence[Site], folder: Path) -> Tls:
    """Write the files. Text is compressed now, so that doing so takes no CPU from the crawler."""
    import trustme  # slow to load, and most users of `nginx` have no need of it

    tls, authority = Tls(folder), trustme.CA()
    folder.mkdir()
    authority.cert_pem.write_to_path(tls.authority)
    certificate = authority.issue_cert(*(site.address for site in served))
    certificate.private_key_and_cert_chain_pem.write_to_path(tls.identity)
    for site in served:
        _compress(site.folder, tls.compressed_folder(site))
    return tls


def _compress(source: Path, target: Path) -> None:
    for parent, _, names in os.walk(source, followlinks=True):
        copy = target / Path(parent).relative_to(source)
        copy.mkdir(exist_ok=True)
        for file in (Path(parent, name) for name in names):
            if file.suffix[1:] in COMPRESSED_TYPES and file.is_file():
                (copy / f"{file.name}.gz").write_bytes(gzip.compress(file.read_bytes(), GZIP_LEVEL))
