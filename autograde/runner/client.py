"""A worker's connection to one kernel. Nothing that comes back over it is trusted."""

import contextlib
import json
import math
import secrets
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import zmq
from jupyter_client.connect import write_connection_file
from jupyter_client.session import Session

from autograde.runner.launcher import Launcher, Scratch, copy_supporting_files, room_for_scratch
from autograde.runner.limits import KernelEnded, ResourceMonitor, Settings
from autograde.runner.messages import CellOptions, GraderFault, from_frames
from autograde.runner.outputs import OutputBudget, Outputs

_SECONDS_TO_START = 180
_SECONDS_BETWEEN_POLLS = 0.1
_SECONDS_FOR_LAST_OUTPUT = 10
_LARGEST_MESSAGE = 200_000_000  # bytes; above the largest array that a snapshot keeps


class Kernel:
    """A running kernel, which executes one cell at a time."""

    monitor: ResourceMonitor  # From ``await_start`` on.

    def __init__(self, scratch: Scratch, context: zmq.Context[Any]) -> None:
        self.scratch = scratch
        self._context = context
        self._session = Session(key=secrets.token_hex().encode())
        self._poller = zmq.Poller()
        self._checks = self._socket(zmq.DEALER)
        if sys.platform == "win32":
            transport, address = "tcp", "127.0.0.1"
            self._checks.bind("tcp://127.0.0.1:*")
        else:
            transport, address = "ipc", str(scratch.root / "k")
            self._checks.bind(f"ipc://{address}-checks")
        _, details = write_connection_file(
            str(scratch.connection), ip=address, transport=transport, key=self._session.key
        )
        checks = self._checks.getsockopt_string(zmq.LAST_ENDPOINT)
        scratch.connection.write_text(json.dumps({**details, "checks": checks}), encoding="utf-8")
        prefix = f"{transport}://{address}{':' if transport == 'tcp' else '-'}"
        self._shell, self._output = self._socket(zmq.DEALER), self._socket(zmq.SUB)
        self._shell.connect(f"{prefix}{details['shell_port']}")
        self._output.connect(f"{prefix}{details['iopub_port']}")
        self._output.subscribe(b"")

    def await_start(self, monitor: ResourceMonitor) -> None:
        """Return once the kernel replies and its output reaches us.

        So its start is not on the first cell's clock, and none of that cell's output is lost.
        """
        self.monitor = monitor
        deadline = time.monotonic() + _SECONDS_TO_START
        self._session.send(self._shell, "kernel_info_request")
        while True:
            if self._shell.poll(20):
                self._shell.recv_multipart()
                if self._output.poll(20):
                    return
                self._session.send(self._shell, "kernel_info_request")
            if not monitor.is_alive() or time.monotonic() > deadline:
                told = self.scratch.progress
                cause = told.read_text("utf-8", "replace").strip() if told.is_file() else ""
                raise GraderFault(f"the kernel did not start ({cause or 'it gave no reason'})")

    def execute(
        self, source: str, options: CellOptions, seconds: float, budget: OutputBudget
    ) -> "Execution":
        """Start a cell, which may take ``seconds``."""
        content = {
            "code": source,
            "silent": False,
            "store_history": not options.is_test,  # `In` would hold the hidden tests.
            "allow_stdin": False,
            "stop_on_error": False,
        }
        metadata = {"loaderlab": asdict(options)}
        message = self._session.msg("execute_request", content, metadata=metadata)
        with contextlib.suppress(zmq.Again):  # A dead kernel is noticed while we wait for it.
            self._session.send(self._shell, message)
        return Execution(self, message["header"]["msg_id"], seconds, Outputs(budget))

    def send_to_check(self, frames: list[bytes]) -> None:
        with contextlib.suppress(zmq.Again):
            self._checks.send_multipart(frames)

    def receive(self) -> Iterator[tuple[str, str | None, Any]]:
        """What has come, after a short wait: its kind, the request that it answers, its content."""
        for socket, _ in self._poller.poll(50):
            frames = socket.recv_multipart()
            try:
                if socket is self._checks:
                    found = "check", None, from_frames(frames)
                else:
                    message = self._session.deserialize(self._session.feed_identities(frames)[1])
                    parent = message["parent_header"].get("msg_id")
                    found = message["msg_type"], parent, dict(message["content"])
            except Exception:  # Whatever is not a message is no evidence of anything.
                continue
            yield found

    def _socket(self, kind: int) -> zmq.Socket[Any]:
        socket = self._context.socket(kind)
        socket.linger, socket.sndtimeo = 0, 1000
        if sys.platform != "win32":  # There each attempt costs a TCP port, and slows the start.
            socket.reconnect_ivl = 2
        socket.maxmsgsize, socket.rcvhwm = _LARGEST_MESSAGE, 10
        self._poller.register(socket, zmq.POLLIN)
        return socket


class Execution:
    """A cell that is running. Waiting for it raises :class:`KernelEnded` if the kernel must go."""

    def __init__(self, kernel: Kernel, request: str, seconds: float, outputs: Outputs) -> None:
        self.kernel, self.outputs = kernel, outputs
        #: The kernel's word on how the cell ended.
        self.reply: dict[str, Any] | None = None
        self.seconds_used = 0.0
        self._request, self._seconds = request, seconds
        self._replied_at, self._is_idle = math.inf, False
        self._inner_limit = (math.inf, math.inf)

    @contextlib.contextmanager
    def within(self, seconds: float) -> Iterator[None]:
        """A shorter limit for one part of the cell."""
        self._inner_limit = (self.seconds_used + seconds, seconds)
        try:
            yield
        finally:
            self._inner_limit = (math.inf, math.inf)

    def next_from_check(self) -> dict[str, Any] | None:
        """Wait for what ``autograde.check`` sends next; ``None`` once the cell has ended."""
        monitor = self.kernel.monitor
        polled = before = time.monotonic()  # The time that judging takes is not the student's.
        while self.reply is None or not self._is_idle:
            arrived = [self._take(*found) for found in self.kernel.receive()]
            now = time.monotonic()
            self.seconds_used += now - before - monitor.seconds_waited()
            before = now
            deadline, limit = min(self._inner_limit, (self._seconds, self._seconds))
            if self.reply is None and self.seconds_used > deadline:
                raise KernelEnded("time", limit)
            if self.seconds_used > self._replied_at + _SECONDS_FOR_LAST_OUTPUT:
                raise KernelEnded("output")
            if sent := next(filter(None, arrived), None):
                return sent
            if not arrived and not monitor.is_alive():
                raise KernelEnded("died")
            if now - polled > _SECONDS_BETWEEN_POLLS:
                monitor.enforce()
                polled = now
        monitor.enforce()  # What this cell left behind must not count against the next one.
        return None

    def _take(self, kind: str, request: str | None, content: Any) -> dict[str, Any] | None:
        if kind == "check":
            return content if isinstance(content, dict) else None
        if request != self._request:
            return None
        if kind == "execute_reply":
            self.reply, self._replied_at = content, min(self._replied_at, self.seconds_used)
        elif kind == "status":
            self._is_idle |= content.get("execution_state") == "idle"
        else:
            with contextlib.suppress(AttributeError, KeyError, TypeError, ValueError):
                self.outputs.add(kind, content)
        return None


@contextlib.contextmanager
def running_kernel(
    launcher: Launcher, settings: Settings, files: Path | None, *, in_place: bool = False
) -> Iterator[Kernel]:
    """A new kernel that works on copies of the folder ``files``, or ``in_place`` in that folder."""
    with contextlib.ExitStack() as stack:
        room = room_for_scratch() if in_place else None  # A worker's own folder is in one.
        folder = tempfile.TemporaryDirectory(dir=room, ignore_cleanup_errors=True)
        scratch = Scratch(Path(stack.enter_context(folder)).resolve(), files if in_place else None)
        if not in_place:
            copy_supporting_files(files, scratch.work)
        context: zmq.Context[Any] = zmq.Context()
        stack.callback(context.destroy, 0)
        kernel = Kernel(scratch, context)
        launched = stack.enter_context(launcher.launch(scratch))
        kernel.await_start(ResourceMonitor(launched, scratch, settings))
        yield kernel
