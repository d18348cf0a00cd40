"""The HTTP and HTTPS schemes."""

from dataclasses import replace

from spinrag.model.schemes.scheme import Scheme

HTTP = Scheme(
    default_port=80,
    client="spinrag.fetch.http.client:HttpClient",
    usual_ports=range(65536),  # a link cannot make an HTTP request look like another protocol's
    robots_paths=("/robots.txt",),
    opens_in_browser=True,
)
HTTPS = replace(HTTP, default_port=443, uses_tls=True)
