"""A real server on loopback, on a thread of the tests' own process."""

import shutil
import threading
from contextlib import ExitStack, contextmanager

import httpx
import pytest

from samevoice.gallery import Gallery
from samevoice.server import create_app, running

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
        yield lambda gallery, **limits: stack.enter_context(serving(create_app(gallery, TOKEN, **limits)))


@pytest.fixture
def client(serve, gallery):
    return serve(gallery)


@pytest.fixture
def upload(examples):
    """The `files` argument that sends some of the examples."""
    return lambda *names: [("file", (name, (examples / name).read_bytes())) for name in names]
