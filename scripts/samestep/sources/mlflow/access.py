"""Where an MLflow server is and how to sign in to it, from MLflow's own settings."""

import configparser
import logging
import os
import ssl
import threading
from concurrent.futures import Future
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import httpx

from samestep import extras
from samestep.errors import SamestepError, UnavailableError
from samestep.masking import mask_text
from samestep.sources.server import Access, basic_login, web_address

SIGN_IN_SECONDS = 20.0
_ADVICE = "Set MLFLOW_TRACKING_TOKEN, or MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD."


def access_to(uri: str) -> Access:
    if uri == "databricks" or uri.startswith("databricks://"):
        return _databricks(uri)
    if (address := web_address(uri)) is None:
        raise SamestepError(
            f"{mask_text(uri)} is not the address of an MLflow server. Set MLFLOW_TRACKING_URI to "
            "an http(s):// address or `databricks`. To read a database other than SQLite, put "
            "`mlflow server --backend-store-uri URI` in front of it."
        )
    parts = urlsplit(uri)
    user, password = unquote(parts.username or ""), unquote(parts.password or "")
    if not user:
        user, password = _login()
    token = os.environ.get("MLFLOW_TRACKING_TOKEN", "").strip()
    headers = _authorization(user, password, token)
    if workspace := os.environ.get("MLFLOW_WORKSPACE"):
        headers["X-MLFLOW-WORKSPACE"] = workspace
    return Access(
        url=address.geturl(),
        headers=lambda: headers,
        # Loading the trusted certificates takes longer than a request to a nearby server.
        tls=_tls() if parts.scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
        advice=_ADVICE,
        secrets=(password, token),
    )


def _login() -> tuple[str, str]:
    saved = configparser.ConfigParser(interpolation=None)
    path = Path.home() / ".mlflow" / "credentials"
    try:
        saved.read(path, encoding="utf-8-sig")
    except (configparser.Error, UnicodeError):
        # The parser's own message would quote the line, and so the password.
        raise SamestepError(f"{path} is not an INI file. Mend it or move it away.") from None
    user, password = (
        os.environ.get(name) or saved.get("mlflow", name, fallback="")
        for name in ("MLFLOW_TRACKING_USERNAME", "MLFLOW_TRACKING_PASSWORD")
    )
    return user, password


def _authorization(user: str | None, password: str | None, token: str | None) -> dict[str, str]:
    if user and password:
        return basic_login(user, password)
    if token and not (token.isascii() and token.isprintable()):
        raise SamestepError(
            "The token for the MLflow server holds a line break or a letter that no token has. "
            "Copy it again."
        )
    return {"Authorization": f"Bearer {token}"} if token else {}


def _tls() -> ssl.SSLContext:
    insecure = os.environ.get("MLFLOW_TRACKING_INSECURE_TLS", "").lower() in ("true", "1")
    authority = os.environ.get("MLFLOW_TRACKING_SERVER_CERT_PATH") or os.environ.get(
        "REQUESTS_CA_BUNDLE"
    )
    own = os.environ.get("MLFLOW_TRACKING_CLIENT_CERT_PATH")
    try:
        if authority and not insecure:
            where = "capath" if Path(authority).is_dir() else "cafile"
            context = ssl.create_default_context(**{where: authority})  # type: ignore[arg-type]
        else:
            context = httpx.create_ssl_context(verify=not insecure)
        if own:
            context.load_cert_chain(own)
    except OSError as error:
        raise SamestepError(
            f"The certificates in {' and '.join(filter(None, [authority, own]))} cannot be loaded "
            f"({error}). Check MLFLOW_TRACKING_SERVER_CERT_PATH and _CLIENT_CERT_PATH."
        ) from error
    return context


def _databricks(uri: str) -> Access:
    """mlflow-skinny finds the workspace and signs in; the requests are ours, like any others."""
    utils = extras.require("mlflow.utils.databricks_utils", "databricks", "Reading from Databricks")
    # Importing this takes seconds on a network disk, which must not count as a silent workspace.
    extras.require("databricks.sdk", "databricks", "Reading from Databricks")
    advice = "Set DATABRICKS_HOST and DATABRICKS_TOKEN, or run `databricks auth login`."
    # These would print each failed way of signing in, with the settings that it tried.
    for name in (utils.__name__, "databricks.sdk"):
        logging.getLogger(name).setLevel(logging.ERROR)
    found: Future[Access] = Future()

    def sign_in() -> None:
        try:
            found.set_result(_workspace(utils.get_databricks_host_creds(uri), advice))
        except Exception as error:
            found.set_exception(error)

    # Left to itself, the client tries a workspace that does not answer for five minutes.
    threading.Thread(target=sign_in, daemon=True).start()
    try:
        return found.result(SIGN_IN_SECONDS)
    except TimeoutError:
        raise UnavailableError(
            f"The Databricks workspace did not answer within {SIGN_IN_SECONDS:.0f} s. "
            "Check DATABRICKS_HOST or the profile's host, and your network."
        ) from None
    except Exception as error:
        raise SamestepError(
            f"No credentials for {uri} were found, or they were refused. {advice}", "no-credentials"
        ) from error


def _workspace(login: Any, advice: str) -> Access:
    fixed = _authorization(login.username, login.password, login.token)
    host, signed = login.host, fixed.copy
    if not fixed:  # OAuth, whose tokens the SDK renews
        sdk = extras.require("databricks.sdk.config", "databricks", "Reading from Databricks")
        config = sdk.Config(profile=login.databricks_auth_profile)
        host, signed = config.host, config.authenticate
    workspace = getattr(login, "workspace_id", None)
    extra = {"x-databricks-org-id": str(workspace)} if workspace else {}
    parts = urlsplit(host if "://" in host else f"https://{host}")
    return Access(
        url=f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}",
        headers=lambda: signed() | extra,
        tls=not login.ignore_tls_verification,
        advice=advice,
        secrets=(login.password or "", login.token or ""),
    )
