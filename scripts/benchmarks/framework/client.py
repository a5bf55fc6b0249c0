"""Times a conversation in the real client, with a model on loopback that answers at once."""

import ctypes
import fcntl
import json
import socket
import struct
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from .conversation import Turn
from .project import Project, new_id

CLONE_NEWNET, SIOCSIFFLAGS, IFF_UP = 0x4000_0000, 0x8914, 1


def install_client() -> Path:
    folder = subprocess.check_output([Path(__file__).parents[2] / "install-client", "claude"], text=True).strip()
    return min(Path(folder).glob("node_modules/@anthropic-ai/*/claude"))


def leave_network() -> None:
    """Leaves this thread and its children only loopback, where the system allows that."""
    if sys.platform == "linux" and ctypes.CDLL(None).unshare(CLONE_NEWNET) == 0:
        with socket.socket() as handle:
            fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sh22x", b"lo", IFF_UP))


def response(reply: str | dict[str, Any]) -> bytes:
    """A text or a tool call as the Messages API streams it."""
    if isinstance(reply, str):
        reason, block, delta = "end_turn", {"type": "text", "text": ""}, {"type": "text_delta", "text": reply}
    else:
        reason, block = "tool_use", {"type": "tool_use", "id": reply["tool_use_id"], "name": reply["tool_name"]}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply["tool_input"])}
    usage = {"input_tokens": 1, "output_tokens": 1}
    events: dict[str, dict[str, object]] = {
        "message_start": {
            "message": {"id": new_id(), "role": "assistant", "model": "mock", "content": [], "usage": usage}
        },
        "content_block_start": {"index": 0, "content_block": block},
        "content_block_delta": {"index": 0, "delta": delta},
        "content_block_stop": {"index": 0},
        "message_delta": {"delta": {"stop_reason": reason}, "usage": usage},
        "message_stop": {},
    }
    return "".join(
        f"event: {name}\ndata: {json.dumps({'type': name, **rest})}\n\n" for name, rest in events.items()
    ).encode()


def converse(client: Path, project: Project, turns: Sequence[Turn]) -> float:
    """The seconds from the client's start to its exit."""
    replies: list[str | dict[str, Any]] = []

    class Model(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response_only(200 if request.get("stream") else 404)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            if request.get("stream"):
                self.wfile.write(response(replies.pop(0) if request.get("tools") else "A chore of the client's own."))

        def log_message(self, format: str, *args: object) -> None:
            """Keeps the report clean."""

    def play(port: int) -> float:
        environment = {
            **project.env,
            "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{port}",
            "ANTHROPIC_API_KEY": "not-a-key",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "SHELL": "/bin/bash",
        }
        argv = [str(client), "-p", "--verbose", "--input-format", "stream-json", "--output-format", "stream-json"]
        argv += ["--permission-mode", "default", "--allowedTools", "Bash,Read,Edit,Write"]
        started, pipe = time.monotonic(), subprocess.PIPE
        with subprocess.Popen(argv, cwd=project.root, env=environment, stdin=pipe, stdout=pipe, text=True) as process:
            assert process.stdin and process.stdout
            for turn in turns:
                replies.extend([*turn.calls, turn.answer])
                prompt = {"type": "user", "message": {"role": "user", "content": turn.prompt}}
                print(json.dumps(prompt), file=process.stdin, flush=True)
                for line in process.stdout:
                    if '"is_error":true' in line:
                        raise RuntimeError(f"the client reports an error: {line[:1000]}")
                    if json.loads(line)["type"] == "result":
                        break
                assert not replies, f"the client left {len(replies)} replies unplayed"
            process.communicate()
        return time.monotonic() - started

    def serve_and_play() -> float:
        leave_network()
        with ThreadingHTTPServer(("127.0.0.1", 0), Model) as server:
            threading.Thread(target=server.serve_forever).start()
            try:
                return play(server.server_port)
            finally:
                server.shutdown()

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(serve_and_play).result()
