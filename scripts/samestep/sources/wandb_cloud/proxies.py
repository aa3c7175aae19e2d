"""The proxy that W&B's client would take from the environment.

httpx has other rules. It sends loopback to the proxy, misses `*.lab.example` and `10.0.0.0/8` in
NO_PROXY, does not start at all on an IPv6 range there, and follows ALL_PROXY.
"""

import os
import re
from ipaddress import ip_address, ip_network

import httpx


def proxy_in_environment(url: httpx.URL) -> str | None:
    proxy = _variable(f"{url.scheme}_proxy")
    exempt = ["localhost", "127.0.0.0/8", "::1", *_variable("no_proxy").replace(",", " ").split()]
    if not proxy or any(_covers(entry.lower(), url) for entry in exempt):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _variable(name: str) -> str:
    return os.environ.get(name.upper()) or os.environ.get(name, "")


def _covers(entry: str, url: httpx.URL) -> bool:
    if with_port := re.fullmatch(r"(\[.*\]|[^:]*):(\d+)", entry):
        entry = with_port[1]
        if int(with_port[2]) != (url.port or (443 if url.scheme == "https" else 80)):
            return False
    try:
        return ip_address(url.host) in ip_network(entry.strip("[]"), strict=False)
    except ValueError:
        # With a dot or `*.` before it, a name stands only for the hosts below it.
        return entry in ("*", url.host) or url.host.endswith(f".{entry.lstrip('*.')}")
