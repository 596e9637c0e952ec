"""No check or hint touches the network, and the watch that says so can fail.

The lessons run under the same watch in test_lessons.py.
"""

import socket
from collections import Counter

import nbformat
import pytest
from nbformat import v4

from autograde.chapters import all_chapters
from autograde.checking.exercise import built_in
from autograde.i18n import catalogue


@pytest.mark.thorough
def test_every_check_and_hint_runs_offline(run_watched):
    hints = {name: len(catalogue()["hints"][name]) for name in built_in()}
    cells = []
    for chapter in all_chapters():  # In one kernel, which imports torch once.
        cells += nbformat.read(chapter.exercises, as_version=4).cells
        cells.append(v4.new_code_cell("%reset -f"))
    for name, count in hints.items():
        source = f"import autograde\nfor _ in range({count}): autograde.hint({name!r})"
        cells.append(v4.new_code_cell(f"{source}\nautograde.check({name!r}, lambda *_: None)"))
    for number, cell in enumerate(cells):
        cell.id = str(number)

    run = run_watched(v4.new_notebook(cells=cells))

    assert run.attempts == []
    reports = filter(None, (output.get("metadata", {}).get("loaderlab") for output in run.outputs))
    assert Counter((report.exercise, report.hidden, report.status) for report in reports) == {
        (name, hidden, status): 1
        for name in hints
        for hidden, status in ((False, "passed"), (True, "passed"), (False, "failed"))
    }
    shown = "".join(output.get("data", {}).get("text/plain", "") for output in run.outputs)
    for name in hints:
        assert " ".join(catalogue()["hints"][name][-1].split()) in shown


SWALLOWED = """
import contextlib, multiprocessing, socket, subprocess, sys, urllib.request

with contextlib.suppress(BaseException):
    {}
"""
CONNECT = "__import__('socket').socket().connect(ADDRESS)"
IN_A_WORKER = (
    "worker = multiprocessing.get_context({!r}).Process(target=eval, args=[{!r}]); "
    "worker.start(); worker.join()"
)
ATTEMPTS = [
    ("socket.connect", CONNECT),
    ("socket.sendto", "socket.socket(type=socket.SOCK_DGRAM).sendto(b'', ADDRESS)"),
    ("socket.getaddrinfo", "urllib.request.urlopen('http://%s:%d' % ADDRESS, timeout=1)"),
    ("socket.gethostbyname", "sys.audit('socket.gethostbyname', 'made-up.invalid')"),
    ("socket.connect", f"subprocess.run([sys.executable, '-c', {CONNECT!r}])"),
    ("socket.connect", IN_A_WORKER.format("spawn", CONNECT)),
    ("socket.connect", IN_A_WORKER.format(None, CONNECT)),
    ("subprocess.Popen", "subprocess.run(['curl', '-m', '1', 'http://%s:%d' % ADDRESS])"),
]


def test_the_watch_notes_attempts_that_are_swallowed_or_made_by_a_child(run_watched):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = repr(server.getsockname())
        sources = [SWALLOWED.format(code.replace("ADDRESS", address)) for _, code in ATTEMPTS]
        run = run_watched(v4.new_notebook(cells=[*map(v4.new_code_cell, sources)]))

        assert [event for event, _ in run.attempts] == [event for event, _ in ATTEMPTS]
        assert address in run.attempts[0][1]
        server.setblocking(False)
        with pytest.raises(BlockingIOError):  # None of them got through.
            server.accept()
