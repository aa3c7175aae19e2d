"""A stand-in for an MLflow server: for faults that a real one cannot be made to show, for a
known delay, and for Databricks."""

import time
from collections import Counter

from support.loopback import Reply


class Service:
    """Pass to `loopback.serving`. `fault(endpoint, call)` may return a reply of its own.

    `runs` maps a name to its metrics, each a list of (step, value).
    """

    def __init__(self, runs, delay=0.0):
        self.runs = {f"{number:032x}": run for number, run in enumerate(runs.items(), 1)}
        self.delay = delay
        self.fault = lambda endpoint, call: None
        self.calls, self.asked = [], Counter()

    def __call__(self, call):
        time.sleep(self.delay)
        endpoint = call.path.partition("/api/2.0/mlflow/")[2]
        self.calls.append(call)
        self.asked[endpoint] += 1
        return self.fault(endpoint, call) or self.answer(endpoint, call.fields)

    def answer(self, endpoint, fields):
        if endpoint == "experiments/search":
            return {"experiments": [{"experiment_id": "0", "name": "Default"}]}
        if endpoint == "runs/search":
            return _page("runs", list(map(self._record, self.runs)), fields)
        if endpoint == "runs/get" and fields["run_id"] in self.runs:
            return {"run": self._record(fields["run_id"])}
        if endpoint == "metrics/get-history":
            key = fields["metric_key"]
            points = [_point(key, *point) for point in self.runs[fields["run_id"]][1][key]]
            # As servers from 3.4 to 3.13 do.
            stuck = {"next_page_token": "0"}
            return _page("metrics", points, fields) if "max_results" in fields else stuck
        code = "RESOURCE_DOES_NOT_EXIST" if endpoint == "runs/get" else "ENDPOINT_NOT_FOUND"
        return Reply({"error_code": code, "message": "not found"}, 404)

    def _record(self, run_id):
        name, metrics = self.runs[run_id]
        info = {"run_id": run_id, "run_name": name, "experiment_id": "0", "status": "FINISHED"}
        info |= {"start_time": "1000", "end_time": "61000", "lifecycle_stage": "active"}
        latest = [_point(key, *points[-1]) for key, points in metrics.items()]
        return {"info": info, "data": {"metrics": latest}}


def _point(key, step, value):
    return {"key": key, "value": value, "timestamp": str(1000 + step), "step": str(step)}


def _page(kind, items, fields):
    start = int(fields.get("page_token") or 0)
    end = start + int(fields["max_results"])
    return {kind: items[start:end]} | ({"next_page_token": str(end)} if end < len(items) else {})
