"""Keeping links away from the ports of other services.

A Gopher request is a line of the link's own choosing, and so is an FTP path. A mail server or a
cache would take it for a command.
"""

from spinrag.model.url import is_web, origin_of, scheme_of
from spinrag.model.verdict import Reason, State, Verdict

_SYSTEM_PORTS = range(1024)
_OWN = {"gopher": range(70, 79), "ftp": (21, 990), "ftps": (21, 990)}
_OF_OTHERS = frozenset(
    {
        *(1433, 1521, 3306, 5432, 5984, 6379, 9042, 9200, 9300, 11211, 26379, 27017),  # data
        *(1883, 4222, 4369, 5060, 5061, 5222, 5672, 9092, *range(6665, 6670), 6697),  # messages
        *(1080, 3128, 8000, 8080, 8443, 9000, 9050, 9051),  # proxies, the web and FastCGI
        *(2049, 2181, 2375, 2376, 2379, 3389, 5900, 6000, 8500, 10050, 10250),  # administration
    }
)


def port_refusal(url: str, seed_url: str) -> Verdict | None:
    """Who names a server as a seed knows what listens there."""
    if is_web(url) or (origin := origin_of(url)) == origin_of(seed_url):
        return None
    if not (port := origin.rpartition(":")[2]).isdecimal() or int(port) in _OWN[scheme_of(url)]:
        return None
    if int(port) in _SYSTEM_PORTS or int(port) in _OF_OTHERS:
        detail = f"port {port} is another service's; a seed may name it"
        return Verdict(State.SKIPPED, Reason.UNSAFE, detail)
    return None
