"""Stand-ins for the bucket `runs` in S3 and Google Cloud Storage, for the real clients to read."""

import os
from contextlib import contextmanager
from urllib.parse import unquote

import pytest

from support import loopback
from support.loopback import Reply

KEY, SECRET = "made-up-key", "made-up-secret"
_UPDATED = "2024-05-01T12:00:00.000Z"


@contextmanager
def only_loopback():
    """No client may find the user's credentials, ask a metadata service or use a proxy."""
    with pytest.MonkeyPatch.context() as patch, loopback.refusing() as nowhere:
        for name in list(os.environ):
            if name.startswith(("AWS_", "GOOGLE_", "FSSPEC_")) or name.lower().endswith("_proxy"):
                patch.delenv(name)
        for name in ("AWS_EC2_METADATA_DISABLED", "GCSFS_NO_TELEMETRY", "NO_GCE_CHECK"):
            patch.setenv(name, "true")
        for name in ("AWS_ENDPOINT_URL", "STORAGE_EMULATOR_HOST"):
            patch.setenv(name, nowhere)
        for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
            patch.setenv(name, os.devnull)
        patch.setenv("AWS_ACCESS_KEY_ID", KEY)
        patch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
        patch.setenv("AWS_DEFAULT_REGION", "us-east-1")
        yield patch


class _Bucket:
    """Lists and serves `objects`. `fault(call, body)` may return a reply in place of `body`.

    With a `page_token`, every page of a listing says that this one comes next.
    """

    def __init__(self):
        self.objects, self.calls, self.page_token = {}, [], None
        self.fault = lambda call, body: None

    def __call__(self, call):
        self.calls.append(call)
        body = self._answer(call)
        return self.fault(call, body) or body

    def _inside(self, prefix):
        """The files and the folders directly under `prefix`."""
        rests = [name[len(prefix) :] for name in self.objects if name.startswith(prefix)]
        folders = {f"{prefix}{rest.split('/')[0]}/" for rest in rests if "/" in rest}
        return [prefix + rest for rest in rests if "/" not in rest], sorted(folders)


class GoogleStorage(_Bucket):
    url = "gs://runs"

    @contextmanager
    def serving(self, patch, token=None):
        from fsspec.config import conf
        from google.oauth2.credentials import Credentials

        # Given the token as a string, the client would ask Google when it expires.
        token = Credentials(token) if token else "anon"
        with loopback.serving(self) as endpoint:
            patch.setenv("STORAGE_EMULATOR_HOST", endpoint)
            for protocol in ("gs", "gcs"):
                patch.setitem(conf, protocol, {"token": token, "endpoint_url": endpoint})
            yield self

    def _about(self, name):
        size = str(len(self.objects[name]))
        return {"kind": "storage#object", "name": name, "size": size, "updated": _UPDATED}

    def _answer(self, call):
        if key := unquote(call.path.partition("/o/")[2]):
            if key not in self.objects:
                return Reply({"error": {"message": "no"}}, 404)
            return self.objects[key] if call.fields.get("alt") == "media" else self._about(key)
        files, folders = self._inside(call.fields.get("prefix", ""))
        page = {"kind": "storage#objects", "items": [*map(self._about, files)], "prefixes": folders}
        return page | {"nextPageToken": self.page_token}


class S3(_Bucket):
    url = "s3://runs"

    @contextmanager
    def serving(self, patch, token=None):
        with loopback.serving(self) as endpoint:
            patch.setenv("AWS_ENDPOINT_URL", endpoint)
            if token:
                patch.setenv("AWS_SESSION_TOKEN", token)
            yield self

    def _answer(self, call):
        if key := unquote(call.path.removeprefix("/runs")[1:]):
            return self.objects.get(key, Reply(b"", 404))
        files, folders = self._inside(call.fields.get("prefix", ""))
        parts = [
            f"<Contents><Key>{name}</Key><Size>{len(self.objects[name])}</Size>"
            f"<LastModified>{_UPDATED}</LastModified></Contents>"
            for name in files
        ]
        parts += [f"<CommonPrefixes><Prefix>{name}</Prefix></CommonPrefixes>" for name in folders]
        if self.page_token:
            token = f"<NextContinuationToken>{self.page_token}</NextContinuationToken>"
            parts += ["<IsTruncated>true</IsTruncated>", token]
        return f"<ListBucketResult>{''.join(parts)}</ListBucketResult>".encode()
