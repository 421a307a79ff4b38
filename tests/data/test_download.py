import hashlib
import http.server
import json
import os
import time
from email.utils import formatdate

import numpy as np
import pytest

import ptda
from ptda.data import download
from tests.helpers import plant

CONTENT = np.random.default_rng(0).bytes(300_000)
CUT = 40_000


@pytest.fixture
def fetch(serve, tmp_path, monkeypatch):
    """Fetches from a server that refuses Python's user agents, and answers as `script` says."""
    monkeypatch.setenv("PTDA_DATA", str(tmp_path))
    monkeypatch.setattr(download, "PAUSE_SECONDS", 0)

    def run(*script, listed=False):
        answers, offsets = iter(script), []

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                if "python" in self.headers["User-Agent"].lower():
                    return self.send_error(403)
                if self.path == "/listing/folders/2":
                    return self.send(200, b'[{"id": "abc"}]')
                if self.path == "/listing/files?folder_id=abc&version=2":
                    item = {"filename": "1.mat", "content_details": {"download_url": address}}
                    return self.send(200, json.dumps([item]).encode())
                offset = int(self.headers.get("Range", "bytes=0-")[6:-1])
                offsets.append(offset)
                answer = next(answers, script[-1])
                if isinstance(answer, int):
                    return self.send_error(answer)
                if answer.startswith("wait "):
                    self.send_response(429)
                    self.send_header("Retry-After", answer[5:])
                    return self.end_headers()
                if offset >= len(CONTENT):
                    return self.send_error(416)
                offset *= answer != "no ranges"
                body = CONTENT[::-1] if answer == "garbled" else CONTENT
                return self.send(206 if offset else 200, body[offset:], answer)

            def send(self, status, body, answer="whole"):
                self.send_response(status)
                if answer != "cut silently":
                    self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body[:CUT] if answer.startswith("cut") else body)

        address = serve(Handler)
        monkeypatch.setattr(download, "OTTAWA_LISTING", f"{address}/listing")
        checksum = hashlib.sha256(CONTENT).hexdigest()
        entry = download.Entry("cwru", "1.mat", "", "", "", checksum, "" if listed else address)
        path = download.fetch(entry)
        assert path.read_bytes() == CONTENT and list(path.parent.iterdir()) == [path]
        return path, offsets

    return run


@pytest.mark.parametrize("answer", ["cut", "cut silently"])
def test_a_transfer_that_is_always_cut_short_resumes(fetch, answer):
    offsets = fetch(answer)[1]
    assert len(offsets) > download.ATTEMPTS and (np.diff(offsets) > 0).all()


@pytest.mark.parametrize(
    "script", [("cut", "no ranges"), (503, 429, "whole"), ("garbled", "whole")]
)
def test_passing_trouble_is_retried(fetch, script):
    assert len(fetch(*script)[1]) >= len(script)


@pytest.mark.parametrize(("answer", "cause"), [(404, "404"), (503, "503"), ("garbled", "checksum")])
def test_lasting_trouble_is_named_and_leaves_nothing(fetch, tmp_path, answer, cause):
    with pytest.raises(ptda.InputError, match=rf"1.mat.*{cause}"):
        fetch(answer)
    assert not list((tmp_path / "cwru").iterdir())


def test_a_listed_file_is_fetched_under_our_own_user_agent(fetch):
    assert fetch("whole", listed=True)[1] == [0]


@pytest.mark.parametrize("umask", [0o022, 0o002])
def test_a_download_is_as_readable_as_any_other_file(fetch, umask):
    before = os.umask(umask)
    try:
        path = fetch("whole")[0]
    finally:
        os.umask(before)
    assert path.stat().st_mode & 0o777 == 0o666 & ~umask


def test_a_pause_that_the_server_asks_for_is_kept_or_told(fetch, monkeypatch):
    with pytest.raises(ptda.InputError, match="left alone for 3600 s"):
        fetch("wait 3600")
    pauses = []
    monkeypatch.setattr(download.time, "sleep", pauses.append)
    fetch("wait 7", f"wait {formatdate(time.time() + 60, usegmt=True)}", "wait soon", "whole")
    assert pauses == pytest.approx([7, 60, 0], abs=2)


def test_what_a_kill_left_of_a_download_is_removed(fetch, tmp_path):
    plant(tmp_path, f"cwru/.{'a' * 32}.partial")
    assert len(list(fetch("whole")[0].parent.iterdir())) == 1
