"""Puts the guest process together. src/lakefold/hosts/python/guest.h is the other end."""

from __future__ import annotations

import io
import sys

from lakefold.guest import failures, pipelines, places
from lakefold.guest.channel import Channel, Message, inherited_socket
from lakefold.guest.dbutils import DBUtils
from lakefold.guest.declarations import Declarations
from lakefold.guest.engine import GuestEngine
from lakefold.guest.files import Files
from lakefold.guest.lend import lend
from lakefold.spark.session import SparkSession

# A function that asks about a dataset declared after it waits on the stack, under some ten calls of ours. So
# a chain of such functions needs more than Python's usual limit on recursion.
_MAX_CALLS = 4000


def serve(descriptor: int) -> None:
    sys.setrecursionlimit(_MAX_CALLS)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True, errors="backslashreplace")
    channel = Channel(inherited_socket(descriptor), failures.describe, failures.recognise)
    channel.handlers["start"] = lambda request: _start(channel, request)
    channel.serve()


def _start(channel: Channel, request: Message) -> Message:
    texts = io.BytesIO(request.payload)
    for file in request.body["files"]:
        places.texts[file["name"]] = texts.read(file["size"])
    engine = GuestEngine(channel, request.body["pipeline"], request.body["names"], request.body["settings"])
    declarations = Declarations(engine)
    spark, dbutils = SparkSession(engine), DBUtils(engine)
    pipelines.bind(declarations, spark)
    lend(spark, dbutils)
    files = Files(declarations, {file["name"]: file["named"] for file in request.body["files"]})
    files.make_importable(request.body["roots"])
    channel.handlers["run_file"] = files.run
    channel.handlers["define"] = declarations.define
    channel.handlers["deliver"] = lambda request: declarations.deliver(request, spark)
    channel.handlers["next_snapshot"] = declarations.next_snapshot
    return Message({})
