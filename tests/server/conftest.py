"""A real server on loopback, on a thread of the tests' own process."""

import shutil
import threading
from contextlib import ExitStack, contextmanager

import httpx
import pytest
from fastapi import WebSocket

from samevoice.gallery import Gallery
from samevoice.server import create_app, running
from samevoice.server.routers import Context, identifying

TOKEN = "token-of-the-tests"


@pytest.fixture(scope="session")
def enrolled_file(examples, tmp_path_factory):
    path = tmp_path_factory.mktemp("served") / "gallery.db"
    with Gallery(path, "builtin") as gallery:
        for name, folder, language in (
            ("Allison", "allison", "en"),
            ("Carlo", "carlo", "it"),
            ("June", "june", "fr"),
        ):
            gallery.enroll(name, *sorted((examples / folder).glob("*enrol[12].opus")), language=language)
    return path


@pytest.fixture
def gallery(enrolled_file, tmp_path):
    with Gallery(shutil.copy(enrolled_file, tmp_path)) as opened:
        yield opened


@contextmanager
def serving(app):
    with running.listen("127.0.0.1", 0) as listener:
        server = running.Server(app)
        address = running.address_of(listener)
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        headers = {"Authorization": f"Bearer {TOKEN}"}
        try:
            with httpx.Client(
                base_url=address, headers=headers, timeout=60, trust_env=False, verify=False
            ) as client:
                client.get("/health")
                yield client
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def serve():
    """Start a server, and give a client that has its token."""
    with ExitStack() as stack:
        yield lambda gallery, token=TOKEN, **limits: stack.enter_context(
            serving(create_app(gallery, token, **limits))
        )


@pytest.fixture
def scoped(serve, gallery):
    """A client of a server that also has a token for each narrower scope, and one with none."""
    return serve(gallery, {TOKEN: ["administer"], "k/io+sk=": ["identify"], "desk": ["enrol"], "monitor": []})


@pytest.fixture
def echo(monkeypatch):
    """A WebSocket route at /v1/echo that needs the scope identify. Ask for it before the server."""
    monkeypatch.setattr(identifying, "routes", list(identifying.routes))

    @identifying.websocket("/echo")
    async def echo(socket: WebSocket, context: Context):
        await socket.accept()
        await socket.send_text(f"{await socket.receive_text()} {len(context.gallery.speakers())}")
        await socket.close()


@pytest.fixture
def client(serve, gallery):
    return serve(gallery)


@pytest.fixture
def upload(examples):
    """The `files` argument that sends some of the examples."""
    return lambda *names: [("file", (name, (examples / name).read_bytes())) for name in names]
