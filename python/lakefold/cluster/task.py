"""This module runs on Spark's executors. It is pickled by value, so it imports nothing of lakefold's.

src/lakefold/hosts/spark/task.h describes the other end of the pipes.
"""

from __future__ import annotations

import importlib.util
import json
import os
import shutil
import struct
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from subprocess import PIPE, Popen
from tempfile import TemporaryDirectory
from typing import IO, Any

FAILURE_MARK = "lakefold task failed: "
_SIZES = "=QQ"
_GROUP_BYTES = 2 << 20

# A task writes its output as frames. Each has the task's number, its own number, its JSON and its payload.
# Every frame but the last holds a block of sorted events. The last has no payload, and says how the task
# ended.
Frame = tuple[int, int, str, bytes]
FRAME_COLUMNS = "task INT, frame INT, body STRING, payload BINARY"
# An address says where a block goes. It has the number of the task that applies the block's keys, and then
# the numbers of the task and the frame that the block came from, which put that task's input in order.
Address = tuple[int, int, int]


@dataclass(frozen=True)
class Tasks:
    """Runs the tasks of one of lakefold's calls. `call` is a broadcast of that call's "job" and "tasks"."""

    call: Any
    drivers_program: str
    threads: int

    def read(self, number: int, _: Iterable[object]) -> Iterator[Frame]:
        return self._run(number, self.call.value["tasks"][number], lambda pipe: None)

    def read_partition(self, names: list[str], batches: Iterable[Any]) -> Iterator[Any]:
        """Does what `read` does for a DataFrame's partition, and takes and yields Arrow batches."""
        import pyarrow
        from pyspark import TaskContext

        def send(pipe: IO[bytes]) -> None:
            writer = None
            for batch in (batch.rename_columns(names) for batch in batches):
                writer = writer or pyarrow.ipc.new_stream(pipe, batch.schema)
                writer.write_batch(batch)
            (writer or pyarrow.ipc.new_stream(pipe, pyarrow.schema([]))).close()

        schema = pyarrow.schema({"task": "int32", "frame": "int32", "body": "string", "payload": "binary"})
        for frames in _grouped(self._run(TaskContext.get().partitionId(), self.call.value["tasks"][0], send)):
            yield pyarrow.record_batch(list(zip(*frames, strict=True)), schema=schema)

    def work(self, number: int, blocks: Iterable[tuple[Address, bytes]]) -> Iterator[Frame]:
        task = self.call.value["tasks"][number]
        return self._run(number, task, lambda pipe: pipe.writelines(payload for _, payload in blocks))

    def _run(self, number: int, task: str, send: Callable[[IO[bytes]], None]) -> Iterator[Frame]:
        """Runs `lakefold task` on the input that `send` writes, and yields the frames of its output.

        An error that would recur is passed on in the last frame. Any other failure is raised, so that Spark
        tries the task again.
        """
        request = json.dumps({"job": self.call.value["job"], "task": task, "number": number}).encode()
        command = [self._program(), "task", f"--threads={self.threads}"]
        with (
            TemporaryDirectory(dir=os.environ.get("SPARK_LOCAL_DIRS", "").split(",")[0] or None) as spill,
            Popen(command, stdin=PIPE, stdout=PIPE, env={**os.environ, "TMPDIR": spill}) as process,
            ThreadPoolExecutor(1) as feeder,
        ):
            fed = feeder.submit(_feed, process, request, send)
            try:
                for index in count():
                    body, payload = _next_frame(process)
                    if not payload:
                        break
                    yield number, index, body, payload
            except BaseException:
                process.kill()
                raise
            finally:
                fed.result()
        ended = json.loads(body)
        if ended.get("may_pass"):
            raise RuntimeError(FAILURE_MARK + json.dumps(ended["error"]))
        yield number, index, json.dumps(ended | {"executor": _executor()}), b""

    def _program(self) -> str:
        package = importlib.util.find_spec("lakefold")
        folders = package.submodule_search_locations if package else None
        wheels = [os.path.join(folder, "_native", "bin", "lakefold") for folder in folders or ()]
        if found := next(filter(shutil.which, [*wheels, self.drivers_program, "lakefold"]), None):
            return found
        raise RuntimeError(f"lakefold is not installed on {os.uname().nodename}: install its wheel there")


def is_last(frame: Frame) -> bool:
    return not frame[3]


def addressed(bounds: list[str], frame: Frame) -> Iterator[tuple[Address, bytes]]:
    """Yields the frame's block once for each task whose range of keys it overlaps."""
    task, index, text, payload = frame
    body = json.loads(text)
    # A frame has an error here only if a read was lost with its executor, and failed when Spark repeated it.
    if "error" in body:
        raise RuntimeError(FAILURE_MARK + json.dumps(body["error"]))
    if payload:
        for part in range(bisect_right(bounds, body["first"]), bisect_right(bounds, body["last"]) + 1):
            yield (part, task, index), payload


def _grouped(frames: Iterable[Frame]) -> Iterator[list[Frame]]:
    """Gathers a task's frames, because Spark spends more on a small Arrow batch than on its bytes."""
    group: list[Frame] = []
    size = 0
    for frame in frames:
        group.append(frame)
        size += len(frame[3])
        if size >= _GROUP_BYTES or is_last(frame):
            yield group
            group, size = [], 0


def _feed(process: Popen[bytes], request: bytes, send: Callable[[IO[bytes]], None]) -> None:
    """Writes a task's request and input to its process.

    A broken pipe is ignored, because a task that stops reading says why in its output. If the input fails,
    the process is killed, so that it does not take what it has got for the whole input.
    """
    assert process.stdin
    with suppress(BrokenPipeError), process.stdin as pipe:
        try:
            pipe.write(struct.pack(_SIZES, len(request), 0) + request)
            send(pipe)
        except BaseException:
            process.kill()
            raise


def _next_frame(process: Popen[bytes]) -> tuple[str, bytes]:
    body_size, payload_size = struct.unpack(_SIZES, _read(process, struct.calcsize(_SIZES)))
    return _read(process, body_size).decode(), _read(process, payload_size)


def _read(process: Popen[bytes], size: int) -> bytes:
    assert process.stdout
    if len(data := process.stdout.read(size)) < size:
        raise RuntimeError(f"lakefold ended with status {process.wait()} on {os.uname().nodename}")
    return data


def _executor() -> str:
    """Names this executor by its host and process id.

    Python's workers are not told which executor they serve, but it is the parent of their group's leader.
    """
    with open(f"/proc/{os.getpgid(0)}/stat") as leader:
        return f"{os.uname().nodename}:{leader.read().rpartition(')')[2].split()[1]}"
