"""Loaded into the server under test: it gets no torch, and no address but loopback."""

import sys


def refuse_torch(event, arguments):
    if event == "import" and arguments[0] in ("torch", "transformers"):
        print(f"BLOCKED import {arguments[0]}", file=sys.stderr, flush=True)
        raise ModuleNotFoundError(arguments[0])


def refuse_other_hosts(event, arguments):
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto", "socket.bind"):
        host = arguments[1][0]
    else:
        return
    if host not in ("127.0.0.1", "::1", "localhost"):
        print(f"BLOCKED {event} {host}", file=sys.stderr, flush=True)
        raise PermissionError(host)


# A run that the server starts is a process of its own, and may train.
if not {"sufo_core.background", "sufo_core.prediction"} & set(sys.orig_argv):
    sys.addaudithook(refuse_torch)
sys.addaudithook(refuse_other_hosts)
