"""Runs on a W&B server, which a stand-in on loopback plays."""

import json
import math
import os
import subprocess
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from samestep.errors import SamestepError, UnavailableError
from samestep.sources import server, wandb_cloud
from samestep.sources.base import Request
from samestep.sources.wandb_cloud import api
from samestep.sources.wandb_cloud.access import access_to
from samestep.sources.wandb_cloud.credentials import Login
from support.loopback import Reply, refusing, serving
from support.stores import curve, fingerprint
from support.wandb_service import ENTITY, KEY, PROJECT, HostedRun, Service, parquet


@pytest.fixture
def service(monkeypatch, private_home):
    monkeypatch.setenv("HOME", str(private_home))
    monkeypatch.setattr(server, "BACKOFF_SECONDS", (0.001,) * 3)
    stand_in = Service()
    with serving(stand_in) as stand_in.url:
        monkeypatch.setenv("WANDB_BASE_URL", stand_in.url)
        monkeypatch.setenv("WANDB_API_KEY", KEY)
        yield stand_in


def losses(steps, first=0.0):
    return [{"_step": step, "_timestamp": first + step, "loss": first + step} for step in steps]


def opened(service, rows, run_id="run", **facts):
    service.add(HostedRun(run_id, rows, **facts))
    return wandb_cloud.open_run(ENTITY, PROJECT, run_id)


def fork_of(parent, step):
    return {"branch_point": {"run_id": parent, "step": step}}


def test_every_row_arrives_with_spikes_and_metrics_logged_in_separate_calls(service):
    rows = [{"val": step} if step % 501 == 500 else {"loss": 1.0} for step in range(5010)]
    rows[1234]["loss"] = 99.0
    log = opened(service, [row | {"_step": step} for step, row in enumerate(rows)]).read(Request())
    assert curve(log, "val") == [(step, step) for step in range(500, 5010, 501)]
    assert (len(curve(log, "loss")), dict(curve(log, "loss"))[1234]) == (5000, 99)
    assert (log.warnings, log.step_may_count_calls) == ([], True)


def test_an_export_that_grows_between_reads_is_joined_to_the_live_rows(service):
    rows = [row | {"val": None if row["_step"] % 500 else 0.5} for row in losses(range(2600))]
    ref = opened(service, rows)
    run = service.runs["run"]
    for run.exported in (1500, 2500):
        run.export = parquet(rows[: run.exported])
        log = ref.read(Request())
        assert curve(log, "loss") == [(step, step) for step in range(2600)]
        assert curve(log, "val") == [(step, 0.5) for step in range(0, 2600, 500)]


def test_exports_are_put_in_order_and_fetched_from_storage_without_the_key(service, monkeypatch):
    monkeypatch.setenv("WANDB__EXTRA_HTTP_HEADERS", '{"X-Gate": "open", "Authorization": "mine"}')
    rows = losses(range(30))
    files = [parquet(rows[19:9:-1]), parquet(rows[:10])]
    ref = opened(service, rows, export=files, exported=20)
    with serving(service) as service.storage:
        assert curve(ref.read(Request()), "loss") == [(step, step) for step in range(30)]
    downloads = [call for call in service.calls if call.path.startswith("/exports/")]
    assert ["authorization" in call.headers for call in downloads] == [False, False]
    assert [call.headers["x-gate"] for call in downloads] == ["open", "open"]


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (Reply(b"PAR1" * 9, cut=8), "dropped the connection"),
        (Reply(b"PAR1" * 9), "exported cannot be read"),
        (Reply(b"", 403), "keeps a file at 127.0.0.1.*403"),
    ],
)
def test_an_export_that_cannot_be_had_is_an_error(service, reply, message):
    ref = opened(service, losses(range(30)), export=b"", exported=20)
    with (
        serving(lambda call: reply) as service.storage,
        pytest.raises(UnavailableError, match=message),
    ):
        ref.read(Request())


def test_a_sweep_of_short_runs_takes_one_request_a_run(service):
    for number in range(30):
        service.add(HostedRun(f"id{number}", losses([0], number), private={"e": {"writer": {}}}))
    logs = [ref.read(Request()) for ref in wandb_cloud.list_runs(ENTITY, PROJECT)]
    assert [curve(log, "loss") for log in logs] == [[(0, number)] for number in range(30)]
    assert Counter(service.asked) == {"Runs": 3, "HistoryPage": 30}


def test_a_run_whose_history_keys_are_missing_is_read_to_its_summarys_step(service, monkeypatch):
    monkeypatch.setattr(HostedRun, "keys", lambda run: None)
    assert len(opened(service, losses(range(1500))).read(Request()).points["loss"].value) == 1500


@pytest.mark.parametrize("fault", ["fails", "has no history"])
def test_runs_are_asked_for_alone_if_their_listing_in_full(service, fault):
    run = service.add(HostedRun("run", losses(range(9))))
    (ref,) = wandb_cloud.list_runs(ENTITY, PROJECT)
    node = run.node("") | {"historyLineCount": None, "summaryMetrics": '{"_step": 4}'}
    page = {"edges": [{"node": node}], "pageInfo": {"hasNextPage": False}}
    reply = Reply(b"", 502) if fault == "fails" else {"data": {"project": {"runs": page}}}
    service.fault = lambda asked, variables: asked == "Runs" and reply
    assert curve(ref.read(Request()), "loss") == [(step, step) for step in range(9)]


def test_a_run_whose_first_pages_are_empty(service):
    log = opened(service, losses(range(61_010, 61_110))).read(Request())
    assert log.points["loss"].step.tolist() == list(range(61_010, 61_110))


def test_a_run_that_steps_by_tokens_takes_few_requests(service):
    log = opened(service, losses(range(0, 10**8, 10**5))).read(Request())
    assert len(log.points["loss"].value) == 1000
    assert service.asked.count("HistoryPage") <= 10


def test_a_wide_page_that_the_server_sampled_is_read_again_in_narrow_ones(service):
    service.most_rows = 1000
    log = opened(service, losses([*range(1500), 9000])).read(Request())
    assert (len(log.points["loss"].value), log.warnings) == (1501, [])


def test_non_finite_values_are_kept_and_gaps_and_media_are_not_values(service):
    written = [1, math.nan, "NaN", None, "Infinity", -math.inf, 1]
    picture = {"_type": "image-file", "width": 8}
    rows = [{"_step": i, "loss": value, "picture": picture} for i, value in enumerate(written)]
    log = opened(service, rows).read(Request())
    assert set(log.points) == {"loss"}
    expected = [1, math.nan, math.nan, math.inf, -math.inf, 1]
    np.testing.assert_array_equal(log.points["loss"].value, expected)


def test_config_status_runtime_and_gpus_of_new_and_old_clients(service):
    rows = [{"_step": 0, "_runtime": 90.5, "loss": 1}]
    facts = {"name": "wide", "state": "crashed", "group": "seeds", "config": {"opt": {"lr": 0.1}}}
    ref = opened(service, rows, private={"e": {"writer": {"gpu_count": 8}}}, **facts)
    log = ref.read(Request())
    assert (ref.name, ref.address, ref.group) == ("wide", "wandb:team/demo/run", "seeds")
    assert (log.config, log.status, log.runtime, log.gpus) == (facts["config"], "crashed", 90.5, 8)
    assert ref.started == log.started == 1_767_225_600
    assert opened(service, rows, metadata={"gpu_count": 4}).read(Request()).gpus == 4
    assert opened(service, rows).read(Request()).gpus is None


def test_define_metric_names_axes_which_are_read_even_if_not_wanted(service):
    defined = [{"1": "tick"}, {"1": "a\\.b", "5": 1}, {"2": "val/*", "4": "round"}]
    row = {"_step": 0, "tick": 9, "round": 1, "a.b": 1, "val/acc": 1, "loss": 1, "lr": 1}
    service.add(HostedRun("run", [row], private={"m": defined}))
    (ref,) = wandb_cloud.list_runs(ENTITY, PROJECT)
    log = ref.read(Request(lambda key: key in ("a.b", "val/acc", "loss")))
    assert log.axis_of == {"a.b": "tick", "val/acc": "round"}
    assert set(log.points) == set(row) - {"_step", "lr"}


def test_a_fork_has_its_ancestors_rows_up_to_each_branch_point(service):
    service.add(HostedRun("root", losses(range(20))))
    service.add(HostedRun("parent", losses(range(6, 20), 100), private=fork_of("root", 5)))
    whole = losses(range(6)) + losses(range(6, 11), 100) + losses([11], 200)
    # Some servers send the inherited rows themselves.
    for rows in (whole[-1:], whole):
        log = opened(service, rows, private=fork_of("parent", 10)).read(Request())
        assert curve(log, "loss") == [(row["_step"], row["loss"]) for row in whole]
        assert log.warnings == []


@pytest.mark.parametrize("parent", ["gone", "short"])
def test_a_fork_says_so_when_its_parents_rows_cannot_be_had(service, parent):
    service.add(HostedRun("short", losses(range(3)), line_count=11))
    log = opened(service, losses([11]), private=fork_of(parent, 10)).read(Request())
    assert [notice.code for notice in log.warnings] == ["incomplete"]


def test_fewer_rows_than_the_server_counts_are_never_passed_off_as_whole(service):
    (notice,) = opened(service, losses(range(15)), line_count=25).read(Request()).warnings
    assert notice.code == "incomplete"
    assert "counts 25 rows for run but sent 15" in notice.message
    with pytest.raises(UnavailableError, match="counts 25 rows for run but sent 0"):
        opened(service, [], line_count=25).read(Request())
    assert opened(service, []).read(Request()).points == {}


def test_a_live_run_is_followed_until_it_is_rewound(service):
    ref = opened(service, losses(range(3000)), state="running")
    run, first = service.runs["run"], ref.read(Request())
    run.rows, run.state = losses(range(3002)), "finished"
    service.asked.clear()
    log = ref.read(Request(cursor=json.loads(json.dumps(first.cursor))))
    assert (log.continued, log.status, service.asked.count("HistoryPage")) == (True, "finished", 1)
    assert log.points["loss"].step.tolist() == log.points["loss"].order.tolist() == [3000, 3001]

    run.rows, run.private = losses(range(11)) + losses(range(11, 3005), 0.5), fork_of("run", 10)
    log = ref.read(Request(cursor=log.cursor))
    assert (log.continued, len(log.points["loss"].value), log.warnings) == (False, 3005, [])


def test_runs_are_listed_across_pages_found_by_name_and_read_in_threads(service, monkeypatch):
    monkeypatch.setattr(api, "RUNS_A_PAGE", 5)
    monkeypatch.setattr(wandb_cloud, "RUNS_A_BATCH", 7)
    for number in range(12):
        service.add(HostedRun(f"id{number}", losses([0], number), name=f"seed{number % 6}"))
    refs = wandb_cloud.list_runs(None, PROJECT)
    with ThreadPoolExecutor(8) as pool:
        logs = list(pool.map(lambda ref: ref.read(Request()), refs))
    assert [curve(log, "loss") for log in logs] == [[(0, number)] for number in range(12)]
    assert [ref.id for ref in wandb_cloud.list_runs(None, PROJECT, "seed1")] == ["id1", "id7"]
    assert [ref.name for ref in wandb_cloud.list_runs(None, PROJECT, "id8")] == ["seed2"]


def test_a_run_or_project_that_is_not_there(service):
    with pytest.raises(SamestepError, match="has no run team/demo/typo"):
        wandb_cloud.open_run(ENTITY, PROJECT, "typo")
    with pytest.raises(SamestepError, match="has no project team/typo"):
        wandb_cloud.list_runs(ENTITY, "typo")


REFUSED = Reply({"errors": [{"message": f"bad {KEY}"}]}, 401)
PART = {"data": {"project": {"run": {"history": []}}}, "errors": [{"message": "timed out"}]}


@pytest.mark.parametrize(
    ("operation", "reply", "code", "message"),
    [
        ("Run", REFUSED, "refused", "refused access.*WANDB_API_KEY"),
        ("HistoryPage", REFUSED, "refused", "refused access.*WANDB_API_KEY"),
        ("Run", Reply(b"", 429, {"RateLimit-Reset": 3600}), "unavailable", "again in 3600 s"),
        ("HistoryPage", Reply(b"slow down", 429), "unavailable", "limits requests"),
        ("Run", Reply(b"<html>", 502), "unavailable", "502"),
        ("HistoryPage", Reply({"data": {"project": {}}}, cut=10), "unavailable", "dropped"),
        ("HistoryPage", Reply(PART), "unavailable", "did not give the run.*timed out"),
        (
            "HistoryPage",
            Reply({"data": {"project": {"run": {"history": 1}}}}),
            "unavailable",
            "not W",
        ),
        ("Run", Reply({"errors": [{"message": "project not found"}]}, 404), "not-found", "no run"),
        ("Run", Reply(b"<html>Sign in</html>"), "bad-input", "did not answer as W&B"),
    ],
)
def test_a_lasting_fault_is_named_after_few_tries(service, operation, reply, code, message):
    def fault(asked, variables):
        return reply if asked == operation and variables.get("minStep", 1) else None

    service.fault = fault
    with pytest.raises(SamestepError, match=message) as caught:
        opened(service, losses(range(1500))).read(Request())
    assert caught.value.code == code
    assert KEY not in str(caught.value)
    assert service.asked.count(operation) <= 5


@pytest.mark.parametrize("header", ["Retry-After", "RateLimit-Reset"])
def test_a_passing_rate_limit_is_waited_out(service, header):
    times = []

    def fault(asked, variables):
        times.append(time.monotonic())
        return Reply(b"", 429, {header: "0.1"}) if len(times) == 1 else None

    service.fault = fault
    assert len(opened(service, losses(range(5))).read(Request()).points["loss"].value) == 5
    assert times[1] - times[0] >= 0.1


def test_a_scan_that_stalls(service, monkeypatch):
    monkeypatch.setenv("WANDB_HTTP_TIMEOUT", "0.2")
    over = threading.Event()
    service.fault = lambda asked, variables: asked == "HistoryPage" and over.wait(60) and None
    with pytest.raises(UnavailableError, match=r"stalled.*WANDB_HTTP_TIMEOUT"):
        opened(service, losses(range(5))).read(Request())
    over.set()


def test_a_server_that_is_not_there(service, monkeypatch):
    with refusing() as url, pytest.raises(UnavailableError, match=f"{url} cannot be reached"):
        monkeypatch.setenv("WANDB_BASE_URL", url)
        wandb_cloud.list_runs(ENTITY, PROJECT)


def test_the_key_does_not_follow_a_redirect_to_another_server(service):
    seen = []
    with serving(lambda call: seen.append(call.headers) or Reply(b"", 401)) as elsewhere:
        service.fault = lambda asked, variables: Reply(b"", 307, {"Location": elsewhere})
        with pytest.raises(SamestepError):
            wandb_cloud.list_runs(ENTITY, PROJECT)
    assert not any("authorization" in headers for headers in seen)


def test_a_key_comes_from_netrc_or_is_asked_for_in_words(service, monkeypatch, tmp_path):
    monkeypatch.setenv("WANDB_API_KEY", "short")
    with pytest.raises(SamestepError, match="refused access"):
        wandb_cloud.list_runs(ENTITY, PROJECT)
    service.asked.clear()
    monkeypatch.delenv("WANDB_API_KEY")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    Path("netrc").write_text(f"machine other login user password {KEY}\n")
    assert not wandb_cloud.has_credentials()
    with pytest.raises(SamestepError, match=r"no API key.*WANDB_API_KEY"):
        wandb_cloud.list_runs(ENTITY, PROJECT)
    assert service.asked == []
    Path("netrc").write_text(f"machine {service.url[7:]} login user password {KEY}\n")
    assert wandb_cloud.has_credentials()
    assert wandb_cloud.list_runs(ENTITY, PROJECT) == []


def test_the_clients_settings_for_a_proxy_and_extra_headers_apply(service, monkeypatch):
    monkeypatch.setenv("WANDB__EXTRA_HTTP_HEADERS", '{"X-Gate": "open"}')
    monkeypatch.setenv("WANDB_HTTP_PROXY", service.url)
    with refusing() as url:
        monkeypatch.setenv("WANDB_BASE_URL", url)
        assert wandb_cloud.list_runs(ENTITY, PROJECT) == []
        assert service.calls[0].headers["x-gate"] == "open"
        for name in ("WANDB_HTTP_PROXY", "WANDB__EXTRA_HTTP_HEADERS", "WANDB_BASE_URL"):
            monkeypatch.setenv(name, "nonsense")
            with pytest.raises(SamestepError, match="proxy" if "PROXY" in name else name):
                wandb_cloud.list_runs(ENTITY, PROJECT)


@pytest.mark.parametrize(
    ("given", "used"),
    [
        ("https://wandb.ai", "https://api.forge.coreweave.com"),
        ("https://forge.coreweave.com/api/wandb", "https://api.forge.coreweave.com"),
        ("http://api.wandb.ai/", "https://api.wandb.ai"),
        ("http://me:secret@lab.example:8080/wandb/", "http://lab.example:8080/wandb"),
    ],
)
def test_the_address_of_the_api_is_worked_out_without_calling_it(given, used):
    assert access_to(Login(given, KEY)).url == used


def test_a_projects_settings_do_not_choose_where_the_key_goes(service, monkeypatch):
    monkeypatch.delenv("WANDB_BASE_URL")
    monkeypatch.setenv("WANDB_CONFIG_DIR", "mine")
    with refusing() as mine:
        for folder, url in [("mine", mine), ("wandb", service.url)]:
            Path(folder).mkdir()
            Path(folder, "settings").write_text(f"[default]\nbase_url = {url}\n")
        with pytest.raises(SamestepError, match="Set WANDB_BASE_URL"):
            wandb_cloud.list_runs(ENTITY, PROJECT)
    assert service.asked == []


def test_the_command_writes_nothing_into_a_project_that_logs_offline(service, cli, tmp_path):
    service.add(HostedRun("run", losses(range(3))))
    before = fingerprint(tmp_path)
    env = os.environ | {
        "WANDB_DIR": str(tmp_path),
        "WANDB_MODE": "offline",
        "WANDB_SILENT": "false",
    }
    done = subprocess.run(
        [*cli.argv, "fetch", "--json", "wandb:team/demo/run"], env=env, capture_output=True
    )
    assert json.loads(done.stdout)["metrics"]["loss"]["value"] == [0, 1, 2], done.stderr
    assert fingerprint(tmp_path) == before
