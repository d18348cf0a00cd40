"""A file that was only named, as the index sees it. What a folder's files share is made once."""

from datetime import date
from functools import lru_cache
from urllib.parse import unquote

import tantivy

from spinrag.model.url import site_of, split
from spinrag.search.analysis.analyzers import prepared
from spinrag.search.analysis.stem_cache import stems_of
from spinrag.search.index.facets import PRIVATE, UNREAD, place_tags, type_tags
from spinrag.search.query.filename_queries import name_key
from spinrag.store.read.listed_files import ListedFile, filetype_of

_EPOCH = date(1970, 1, 1).toordinal()


def fields_of_name(item: ListedFile) -> tantivy.Document:
    id, url, name, type, time, credentialed = item
    folder, _, last = url.removesuffix("/").rpartition("/")
    tags, site, path = _folder(folder + "/" if folder.count("/") > 1 else url)
    title = prepared(name)
    fields = tantivy.Document()
    fields.add_integer("id", id)
    fields.add_integer("day", _EPOCH + time // 86400)
    kinds = _kinds(type, filetype_of(url, name, type), credentialed)
    fields.add_text("tags", f"{tags} {kinds}")
    fields.add_text("name", name_key(name))
    fields.add_text("title", stems_of(title, ""))
    fields.add_text("words", title)
    fields.add_text("title_words", title)
    if url.startswith("gopher:"):  # its name is a title, and its selector may end in a file's
        last = unquote(last)
        fields.add_text("name", name_key(last))
        path = f"{path} {prepared(last)}"
        title = ""
    fields.add_text("url", stems_of(path, ""))
    fields.add_text("url_words", f"{site} {path} {title}")
    return fields


@lru_cache(maxsize=64)
def _folder(url: str) -> tuple[str, str, str]:
    return " ".join(place_tags(url)), site_of(url), prepared(unquote(split(url)[1]))


@lru_cache(maxsize=1024)
def _kinds(type: str, filetype: str, credentialed: bool) -> str:
    tags = [*type_tags(type, filetype), "lang:", UNREAD]
    return " ".join([*tags, PRIVATE] if credentialed else tags)
