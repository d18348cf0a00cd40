"""Telling the folders of an FTP server from its files."""

from spinrag.model.schemes.ftp import is_ftp, media_type_of
from spinrag.policy.urls.file_extensions import binary_extension


def may_be_a_folder(url: str) -> bool:
    """Return whether an FTP name could be a file or a folder, like `latest` or `conf.d`."""
    lacks_slash = is_ftp(url) and not url.endswith("/")
    return lacks_slash and not (media_type_of(url) or binary_extension(url))
