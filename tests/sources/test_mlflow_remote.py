"""An MLflow server that misbehaves, and Databricks, both as stand-ins on loopback."""

import base64
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import pytest

from samestep.errors import SamestepError, UnavailableError
from samestep.sources import server
from samestep.sources.base import Request
from samestep.sources.mlflow import access, remote
from support.loopback import Reply, refusing, serving
from support.mlflow_service import Service
from support.stores import curve

LOSS = [(step, 1 / step) for step in range(1, 11)]
HISTORY = "metrics/get-history"
SECRET = "made-up-secret"


@pytest.fixture
def service(monkeypatch, private_home):
    monkeypatch.setenv("HOME", str(private_home))
    monkeypatch.setattr(remote, "POINTS_A_PAGE", 4)
    monkeypatch.setattr(server, "BACKOFF_SECONDS", (0.001,) * 3)
    monkeypatch.setattr(access, "SIGN_IN_SECONDS", 600.0)  # a busy machine is not a stall
    remote._connect.cache_clear()
    stand_in = Service({"run": {"loss": LOSS}})
    with serving(stand_in) as stand_in.url:
        yield stand_in


def read(uri):
    (ref,) = remote.list_runs(uri, "run")
    return curve(ref.read(Request()), "loss")


def on_second_page(service, reply, times=1000):
    """`reply` is given the page that should have been sent."""
    left = iter(range(times))

    def fault(endpoint, call):
        if call.fields.get("page_token") == "4" and next(left, None) is not None:
            return reply(service.answer(endpoint, call.fields))
        return None

    service.fault = fault


def basic(login):
    return f"Basic {base64.b64encode(login.encode()).decode()}"


def test_every_page_is_read_from_a_server_that_needs_max_results(service):
    assert read(service.url) == LOSS
    assert service.asked == {"experiments/search": 1, "runs/search": 1, HISTORY: 3}


def test_a_second_read_sees_what_was_logged_since(service):
    (ref,) = remote.list_runs(service.url)
    ref.read(Request())
    service.runs[ref.id][1]["acc"] = [(1, 0.5)]
    assert curve(ref.read(Request()), "acc") == [(1, 0.5)]


PASSING = {
    "dropped": (lambda page: Reply(page, cut=40), "dropped the connection"),
    "dropped, length unsaid": (
        lambda page: Reply(page, headers={"Content-Length": None}, cut=40),
        "dropped the connection",
    ),
    "failing": (lambda page: Reply(b"<html>", 503), "HTTP 503"),
    "limited": (lambda page: Reply({}, 429, {"Retry-After": "0"}), "limits requests.*429"),
}


@pytest.mark.parametrize("fault", PASSING)
def test_a_fault_mid_history_is_retried_and_never_shortens_it(service, fault):
    reply, message = PASSING[fault]
    on_second_page(service, reply, times=2)
    assert read(service.url) == LOSS
    on_second_page(service, reply)
    with pytest.raises(UnavailableError, match=message):
        read(service.url)
    assert service.asked[HISTORY] == (3 + 2) + (1 + 4)


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (lambda page: page | {"next_page_token": "4"}, "page token does not advance"),
        (lambda page: {"metrics": page["metrics"]}, "only part of loss.*8 points"),
        (lambda page: Reply({}), "only part of loss"),
        (lambda page: {"metrics": [{"value": "high"}]}, "not MLflow's"),
        (lambda page: Reply({}, 429, {"Retry-After": "3600"}), "Try again in 3600 s"),
        (lambda page: Reply({}, 503, {"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}), "503"),
    ],
)
def test_a_history_that_cannot_be_finished_is_an_error(service, reply, message):
    on_second_page(service, reply)
    with pytest.raises(UnavailableError, match=message):
        read(service.url)
    assert service.asked[HISTORY] == 2


def test_endless_empty_pages_are_an_error(service):
    service.fault = lambda endpoint, call: {"next_page_token": str(len(service.calls))}
    with pytest.raises(UnavailableError, match="never gets to the last page"):
        read(service.url)


def test_a_stall_is_an_error_that_names_the_setting(service, monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "0.2")
    over = threading.Event()
    on_second_page(service, lambda page: over.wait(60) and page)
    with pytest.raises(UnavailableError, match=r"stalled.*MLFLOW_HTTP_REQUEST_TIMEOUT"):
        read(service.url)
    over.set()


def test_retry_after_is_waited_out(service):
    times = []

    def fault(endpoint, call):
        times.append(time.monotonic())
        return Reply({}, 429, {"Retry-After": "0.2"}) if len(times) == 1 else None

    service.fault = fault
    assert read(service.url) == LOSS
    assert times[1] - times[0] >= 0.2


def test_many_threads_all_get_through_a_tight_rate_limit(service):
    (ref,) = remote.list_runs(service.url)
    lock, free_at = threading.Lock(), [0.0]

    def fault(endpoint, call):
        with lock:
            if time.monotonic() < free_at[0]:
                return Reply({}, 429, {"Retry-After": "0.02"})
            free_at[0] = time.monotonic() + 0.015
        return None

    service.fault = fault
    with ThreadPoolExecutor(8) as pool:
        assert [curve(log, "loss") for log in pool.map(ref.read, [Request()] * 8)] == [LOSS] * 8


def test_a_server_that_is_not_there(service):
    with refusing() as url, pytest.raises(UnavailableError, match="cannot be reached") as caught:
        read(url.replace("://", f"://me:{SECRET}@"))
    assert SECRET not in str(caught.value)


@pytest.mark.parametrize("reply", [Reply(b"<html>Sign in</html>"), Reply(b"", 404), Reply([1])])
def test_something_else_at_that_address(service, reply):
    service.fault = lambda endpoint, call: reply
    with pytest.raises(SamestepError, match="did not answer as MLflow"):
        read(service.url)


@pytest.mark.parametrize("uri", [f"postgresql://me:{SECRET}@db/mlflow", "http://", "http://a:b"])
def test_an_address_that_is_no_server(uri):
    with pytest.raises(SamestepError, match="not the address of an MLflow server") as caught:
        remote.list_runs(uri)
    assert SECRET not in str(caught.value)


@pytest.mark.parametrize(
    ("settings", "sent"),
    [
        ({}, None),
        ({"TOKEN": f"{SECRET}\n"}, f"Bearer {SECRET}"),
        ({"USERNAME": "me", "PASSWORD": SECRET, "TOKEN": "other"}, basic(f"me:{SECRET}")),
    ],
)
def test_credentials_come_from_mlflows_variables(service, monkeypatch, settings, sent):
    for name, value in settings.items():
        monkeypatch.setenv(f"MLFLOW_TRACKING_{name}", value)
    assert read(f"{service.url}/behind/a/proxy/") == LOSS
    assert {call.headers.get("authorization") for call in service.calls} == {sent}


def test_credentials_come_from_the_address_or_mlflows_file(service, private_home):
    (private_home / ".mlflow").mkdir()
    (private_home / ".mlflow" / "credentials").write_text(
        "[mlflow]\nmlflow_tracking_username = me\nmlflow_tracking_password = 100%\n"
    )
    for url, login in [(service.url, "me:100%"), (service.url.replace("//", "//a:b%40@"), "a:b@")]:
        read(url)
        assert service.calls[-1].headers["authorization"] == basic(login)


def test_a_refusal_is_not_retried_and_does_not_echo_the_secret(service, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_TOKEN", SECRET)
    service.fault = lambda endpoint, call: Reply({"message": f"bad token {SECRET}"}, 401)
    with pytest.raises(SamestepError, match=r"HTTP 401: bad token \*\*\*.*MLFLOW_TRACKING_TOKEN"):
        read(service.url)
    assert len(service.calls) == 1


def test_a_redirect_is_followed_on_the_same_server_only(service, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_TOKEN", SECRET)

    def redirect(to):
        def fault(endpoint, call):
            where = f"{to}/moved{call.path}?{urlencode(call.fields)}"
            return None if "/moved" in call.path else Reply(b"", 307, {"Location": where})

        service.fault = fault

    redirect("")
    assert read(service.url) == LOSS
    elsewhere = Service({})
    with serving(elsewhere) as url, pytest.raises(SamestepError, match=f"redirects to {url}"):
        redirect(url)
        read(service.url)
    assert elsewhere.calls == []


def test_databricks_with_a_token_or_a_profile(service, monkeypatch, private_home):
    (private_home / ".databrickscfg").write_text(f"[lab]\nhost = {service.url}\ntoken = saved\n")
    assert read("databricks://lab") == LOSS
    assert service.calls[-1].headers["authorization"] == "Bearer saved"
    monkeypatch.setenv("DATABRICKS_HOST", service.url)
    monkeypatch.setenv("DATABRICKS_TOKEN", SECRET)
    assert read("databricks") == LOSS
    assert service.calls[-1].headers["authorization"] == f"Bearer {SECRET}"


def test_databricks_with_oauth(service, monkeypatch):
    sign_in = {
        "databricks-config": {"oidc_endpoint": service.url},
        "oauth-authorization-server": {
            "authorization_endpoint": f"{service.url}/authorize",
            "token_endpoint": f"{service.url}/token",
        },
        "token": {"access_token": "granted", "token_type": "Bearer", "expires_in": 3600},
    }
    service.fault = lambda endpoint, call: sign_in.get(call.path.rpartition("/")[2])
    settings = {"HOST": service.url, "CLIENT_ID": "me", "CLIENT_SECRET": SECRET}
    for name, value in (settings | {"AUTH_TYPE": "oauth-m2m"}).items():
        monkeypatch.setenv(f"DATABRICKS_{name}", value)
    assert read("databricks") == LOSS
    assert service.calls[-1].headers["authorization"] == "Bearer granted"


def test_a_databricks_workspace_that_stalls_is_not_waited_for(service, monkeypatch):
    over = threading.Event()
    service.fault = lambda endpoint, call: over.wait(60) and None
    monkeypatch.setattr(access, "SIGN_IN_SECONDS", 0.2)
    monkeypatch.setenv("DATABRICKS_HOST", service.url)
    monkeypatch.setenv("DATABRICKS_TOKEN", SECRET)
    others = set(threading.enumerate())
    with pytest.raises(UnavailableError, match="did not answer"):
        read("databricks")
    over.set()
    # The sign-in must end while the environment still points it at the stand-in.
    for thread in set(threading.enumerate()) - others:
        if "sign_in" in thread.name:
            thread.join()
