"""How requests reach a W&B server: its address, their headers, a proxy and certificates."""

import json
import os
import platform
import re
import ssl
from collections.abc import Callable
from contextlib import suppress

import httpx

from samestep import __version__, extras
from samestep.errors import SamestepError
from samestep.masking import mask_text
from samestep.sources.server import Access, basic_login, web_address
from samestep.sources.wandb_cloud.credentials import HOSTED_URL, Login, users_setting
from samestep.sources.wandb_cloud.proxies import proxy_in_environment

_ADVICE = "Check WANDB_API_KEY, or run `wandb login --relogin`."
_SIGN_IN_SECONDS = 20
# Where Debian, Red Hat, SUSE and Alpine keep the authorities that they trust.
_SYSTEM_BUNDLES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
)


def access_to(login: Login) -> Access:
    url = _api_url(login.url)
    extra = {"User-Agent": f"samestep/{__version__}"} | _table("x_extra_http_headers")
    signed = basic_login("api", login.key).copy if login.key else _federated(url)
    proxies = {
        scheme: _table("x_proxies").get(scheme) or users_setting(f"{scheme}_proxy")
        for scheme in ("http", "https")
    }
    return Access(
        url=url,
        headers=lambda: extra | signed(),
        tls=_tls(),
        advice=_ADVICE,
        secrets=(login.key or "",),
        proxy=lambda to: proxies.get(to.scheme) or proxy_in_environment(to),
        # A gateway that asks for the extra headers may stand before the storage too.
        file_headers={
            name: text for name, text in extra.items() if name.lower() != "authorization"
        },
    )


def _api_url(url: str) -> str:
    if (address := web_address(url)) is None:
        raise SamestepError(
            f"{mask_text(url)} is not the address of a W&B server. Set WANDB_BASE_URL to an "
            "http(s):// address, or unset it for the hosted service."
        )
    # The hosted service's web pages are not its API, and it is never spoken to in the clear.
    if re.fullmatch(r"(?:app\.|www\.)?wandb\.ai|(?:api\.)?forge\.coreweave\.com", address.netloc):
        return HOSTED_URL
    return "https://api.wandb.ai" if address.netloc == "api.wandb.ai" else address.geturl()


def _table(setting: str) -> dict[str, str]:
    try:
        table = json.loads(users_setting(setting) or "{}")
        if all(f"{name}{value}".isascii() and value.isprintable() for name, value in table.items()):
            return dict(table)
    except (AttributeError, ValueError):
        pass
    raise SamestepError(
        f'WANDB__{setting[2:].upper()} should be JSON such as {{"name": "value"}}, in ASCII.'
    )


def _tls() -> ssl.SSLContext | bool:
    if (users_setting("insecure_disable_ssl") or "").lower() in ("true", "1", "yes", "on"):
        return False
    if platform.system() == "Darwin" and not os.environ.get("SSL_CERT_FILE"):
        import truststore

        # There the system's authorities are in the keychain, and in no file.
        return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        context = httpx.create_ssl_context()
    except OSError as error:
        raise SamestepError(
            f"The trusted certificates cannot be loaded ({error}). Check SSL_CERT_FILE."
        ) from error
    # W&B's client trusts what the system does, such as a company's own authority.
    context.load_default_certs()
    # A Python from conda or uv has its own idea of where those are.
    bundle = next(filter(os.path.isfile, _SYSTEM_BUNDLES), None)
    usual = os.path.realpath(ssl.get_default_verify_paths().cafile or "")
    if bundle and not os.environ.get("SSL_CERT_FILE") and os.path.realpath(bundle) != usual:
        with suppress(OSError):
            context.load_verify_locations(bundle)
    # Since 3.13, Python refuses home-made authorities that lack an extension. The client does not.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


def _federated(url: str) -> Callable[[], dict[str, str]]:
    """The client exchanges an identity token for access tokens, and keeps and renews those."""
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    wandb = extras.require("wandb", "wandb", "Signing in to W&B with an identity token")
    client = None

    def signed() -> dict[str, str]:
        nonlocal client
        try:
            client = client or wandb.Api({"base_url": url}, timeout=_SIGN_IN_SECONDS)
            return {"Authorization": f"Bearer {client._service_api.access_token()}"}
        except Exception as error:
            raise SamestepError(
                f"W&B's client could not sign in to {mask_text(url)} with the identity token "
                f"({mask_text(' '.join(str(error).split()))[:200]}). Check "
                "WANDB_IDENTITY_TOKEN_FILE, and that wandb is 0.32 or newer.",
                "refused",
            ) from error

    return signed
