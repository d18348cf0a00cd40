"""The list of commands. It imports none of them, so that `spinrag --help` appears at once."""

from typing import NamedTuple

COMPLETION_VARIABLE = "_SPINRAG_COMPLETE"  # a shell sets it to ask for completions


class Command(NamedTuple):
    """Names the module of cli/ that defines a command, and gives its line in the overview."""

    module: str
    summary: str


GROUPS = {
    "Crawl": {
        "crawl": Command("crawl", "Crawl sites and index them, or resume"),
        "get": Command("get", "Print one page as Markdown, text or JSON, and store nothing"),
        "recrawl": Command("recrawl", "Revisit the pages that are due"),
        "index": Command("crawl", "Fetch and index the pages that --links-only listed"),
        "import": Command("maintenance", "Index the pages in WARC files"),
        "forget": Command("maintenance", "Remove pages, and exclude them from later crawls"),
        "prune": Command("maintenance", "Free the space of old visits, versions and captures"),
        "cluster": Command("crawl", "Crawl on the machines of a Ray cluster"),
        "reindex": Command("maintenance", "Build the search index again from the store"),
    },
    "Search": {
        "search": Command("search", "Search the collection"),
        "similar": Command("search", "List the pages that are similar to a given page"),
        "embed": Command("embed", "Add vectors, so that searches also go by meaning"),
        "serve": Command("serve", "Serve a search page, a dashboard and a JSON API"),
        "mcp": Command("mcp", "Let a language model search and read the collection"),
    },
    "Inspect": {
        "status": Command("status", "Count what became of the URLs, and why"),
        "urls": Command("urls", "List the URLs by state, reason, host or text"),
        "why": Command("why", "Say what became of one URL"),
        "show": Command("show", "Show a page's metadata, words and links"),
        "words": Command("words", "List the commonest and the most distinctive words"),
        "changes": Command("changes", "List what a recrawl found added, changed or gone"),
        "census": Command("census", "Count the servers seen"),
        "verify": Command("maintenance", "Check the collection for damage, and repair it"),
    },
    "Export": {
        "export": Command("export", "Write the pages in a format for other programs"),
        "mirror": Command("export", "Write the archive as files that browse offline"),
        "copy": Command("maintenance", "Copy the collection to PostgreSQL, or back"),
    },
    "Your own site": {
        "audit": Command("audit", "Find disallowed pages with no access control, and other faults"),
        "robots": Command("robots", "Test, check and write robots.txt"),
        "logs": Command("logs", "List the robots in access logs, and the rules they broke"),
    },
    "Try it": {"demo": Command("demo", "Serve a sample site, crawl it and search it")},
}
COMMANDS = {name: command for group in GROUPS.values() for name, command in group.items()}

_OVERVIEW = """\
Usage: spinrag [-C DIR] COMMAND [ARGUMENTS]

Turn sites into a search engine.

  spinrag crawl https://example.org/docs/
  spinrag search install
  spinrag serve

{groups}

Options
  -C, --collection DIR  Default: $SPINRAG_COLLECTION, else ./spinrag-data
  --database URL        Use PostgreSQL. Default: $SPINRAG_DATABASE
  --install-completion  Have your shell complete commands and options
  --show-completion     Print the script that does so
  --version             Show the version
  -h, --help            Show this, or after a command that command's options"""


def overview() -> str:
    groups = (
        "\n".join([title, *(f"  {name:9}{command.summary}" for name, command in group.items())])
        for title, group in GROUPS.items()
    )
    return _OVERVIEW.format(groups="\n\n".join(groups))
