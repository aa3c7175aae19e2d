"""Proxies, certificates and keys with which W&B's own client gets through."""

import os
import ssl
import subprocess
from contextlib import suppress
from pathlib import Path

import httpx
import pytest
import truststore

from samestep.sources import wandb_cloud
from samestep.sources.wandb_cloud import access
from samestep.sources.wandb_cloud.credentials import Login, find_login
from support import needs
from support.loopback import refusing, serving
from support.wandb_service import ENTITY, KEY, PROJECT, Service


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch, private_home):
    monkeypatch.setenv("HOME", str(private_home))
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith("SSL_CERT_"):
            monkeypatch.delenv(name)


@pytest.mark.parametrize(
    ("name", "value"),
    [("HTTP_PROXY", "http://{}"), ("ALL_PROXY", "socks5://{}"), ("NO_PROXY", "fd00::/8,[::1]")],
)
def test_a_server_on_this_machine_is_reached_whatever_the_proxy_settings(monkeypatch, name, value):
    with serving(Service()) as url, refusing() as proxy:
        monkeypatch.setenv("WANDB_BASE_URL", url)
        monkeypatch.setenv("WANDB_API_KEY", KEY)
        monkeypatch.setenv(name, value.format(proxy.removeprefix("http://")))
        assert wandb_cloud.list_runs(ENTITY, PROJECT) == []


@pytest.mark.parametrize(
    ("exempt", "direct", "proxied"),
    [
        ("", "localhost:8080", "lab.example"),
        ("other.example, LAB.example", "wandb.lab.example", "biolab.example"),
        ("*.lab.example", "wandb.lab.example", "lab.example"),
        ("lab.example:443", "lab.example", "lab.example:8443"),
        ("192.0.2.0/24", "192.0.2.7:8080", "198.51.100.7"),
        ("2001:db8::/64", "[2001:db8::7]", "[2001:db8:1::7]"),
    ],
)
def test_the_proxy_for_an_address_is_worked_out_without_calling_it(
    monkeypatch, exempt, direct, proxied
):
    monkeypatch.setenv("https_proxy", "proxy.example:3128")
    monkeypatch.setenv("no_proxy", exempt)
    proxy = access.access_to(Login("https://lab.example", KEY)).proxy
    assert proxy(httpx.URL(f"https://{direct}")) is None
    assert proxy(httpx.URL(f"https://{proxied}")) == "http://proxy.example:3128"
    assert proxy(httpx.URL(f"http://{proxied}")) is None


def test_a_socks_proxy_is_used(monkeypatch, cli):
    with refusing() as proxy:
        monkeypatch.setenv("WANDB_BASE_URL", "https://lab.example")
        monkeypatch.setenv("WANDB_API_KEY", KEY)
        monkeypatch.setenv("HTTPS_PROXY", proxy.replace("http", "socks5"))
        monkeypatch.setattr("time.sleep", lambda seconds: None)
        assert "refused" in cli.error("fetch", f"wandb:{ENTITY}/{PROJECT}/abc").lower()


def test_on_macos_the_system_checks_certificates(monkeypatch):
    monkeypatch.setattr(access.platform, "system", lambda: "Darwin")
    context = access.access_to(Login("https://lab.example", KEY)).tls
    assert isinstance(context, truststore.SSLContext) and context.check_hostname


def shake_hands(ours, theirs):
    up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
    client = ours.wrap_bio(down, up, server_hostname="lab.example")
    for side in (client, theirs.wrap_bio(up, down, server_side=True)):
        with suppress(ssl.SSLWantReadError):
            side.do_handshake()
    client.do_handshake()


def test_a_home_made_authority_is_trusted_once_the_system_trusts_it(monkeypatch):
    new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    for request in (
        f"{new} -subj /CN=lab -keyout ca.key -out ca.pem",
        f"{new} -subj /CN=wandb -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca.key "
        "-addext subjectAltName=DNS:lab.example",
    ):
        subprocess.run(
            [needs.program("openssl"), *request.split()], check=True, capture_output=True
        )
    theirs = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    theirs.load_cert_chain("cert.pem", "key.pem")

    def as_in_python_3_13():
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(httpx, "create_ssl_context", as_in_python_3_13)
    login = Login("https://lab.example", KEY)
    with pytest.raises(ssl.SSLCertVerificationError):
        shake_hands(access.access_to(login).tls, theirs)
    monkeypatch.setattr(access, "_SYSTEM_BUNDLES", ("absent.pem", "ca.pem"))
    shake_hands(access.access_to(login).tls, theirs)


@pytest.mark.parametrize("host", ["api.wandb.ai", "api.forge.coreweave.com"])
def test_each_name_of_the_hosted_service_takes_its_own_key_first(monkeypatch, host):
    hosts = ("api.wandb.ai", "api.forge.coreweave.com")
    Path("netrc").write_text("".join(f"machine {h} login user password for-{h}\n" for h in hosts))
    monkeypatch.setenv("NETRC", "netrc")
    monkeypatch.setenv("WANDB_BASE_URL", f"https://{host}")
    assert find_login().key == f"for-{host}"
