"""Prints each watch's value as it changes.

usage: subscribe.py SOCKET [WATCH...]
"""

import json
import sys
from pathlib import Path

import grpc

PROTO_FOLDER = Path(__file__).resolve().parents[2] / "proto" / "glanced" / "v1"


def main(socket: str, watches: list[str]) -> None:
    # grpcio-tools compiles the proto file, which it looks for on the module path.
    sys.path.append(str(PROTO_FOLDER))
    messages, services = grpc.protos_and_services("glanced.proto")

    # By default the socket's path is sent as the authority, which is not valid HTTP/2.
    with grpc.insecure_channel(f"unix:{socket}", [("grpc.default_authority", "localhost")]) as channel:
        request = messages.SubscribeRequest(watches=watches, no_tokens=True)
        for event in services.GlancedStub(channel).Subscribe(request):
            if event.HasField("reading") and not event.reading.stale:
                kind = event.reading.value.WhichOneof("kind")
                value = getattr(event.reading.value, kind) if kind else None
                print(f"{event.reading.watch} = {json.dumps(value)}", flush=True)
            elif event.HasField("capture") and event.capture.capture.state != messages.Capture.STATE_LIVE:
                state = messages.Capture.State.Name(event.capture.capture.state)
                print(f"{event.capture.watch} is stale: {state}", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    try:
        main(sys.argv[1], sys.argv[2:])
    except grpc.RpcError as error:
        sys.exit(error.details())
