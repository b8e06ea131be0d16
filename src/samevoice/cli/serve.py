"""`samevoice serve`."""

import os
from typing import Annotated

from typer import Option

import samevoice
from samevoice.cli.models import choose_model
from samevoice.cli.options import Device, GalleryArgument, Languages, ModelOption, Precision
from samevoice.cli.terminal import notice, print_line


def serve(
    gallery: GalleryArgument,
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    model: ModelOption = None,
    max_megabytes: Annotated[float, Option(min=0, help="The limit on an upload.")] = 100,
    max_minutes: Annotated[float, Option(min=0, help="The limit on a recording.")] = 10,
    max_requests: Annotated[
        int, Option(min=1, help="Requests in hand, beyond which the answer is 503.")
    ] = 64,
    timeline_megabytes: Annotated[float, Option(min=0, help="The limit on an upload for a timeline.")] = 2048,
    timeline_minutes: Annotated[float, Option(min=0, help="The limit on a recording for a timeline.")] = 240,
    device: Device = "cpu",
    precision: Precision = "int8",
    languages: Languages = None,
) -> None:
    """Serve a gallery over HTTP, with a web page. The token is $SAMEVOICE_TOKEN, or a new one.

    $SAMEVOICE_TOKENS adds tokens that allow less, as in "TOKEN:identify OTHER:identify,enrol".
    """
    import logging
    import secrets
    from dataclasses import replace
    from ipaddress import ip_address

    from samevoice.server import running
    from samevoice.server.limits import CONVERSATIONS
    from samevoice.server.tokens import ADMINISTER, parse_tokens

    given = os.environ.get("SAMEVOICE_TOKEN")
    token = given or secrets.token_urlsafe(24)
    limited = parse_tokens(os.environ.get("SAMEVOICE_TOKENS", ""))
    if token in limited:
        raise samevoice.SamevoiceError(
            "$SAMEVOICE_TOKEN allows everything, so leave it out of $SAMEVOICE_TOKENS"
        )
    clips = samevoice.Limits(max_megabytes, max_minutes, max_requests)
    conversations = replace(CONVERSATIONS, megabytes=timeline_megabytes, minutes=timeline_minutes)
    with samevoice.Gallery(gallery) as found:
        if not (exists := found.exists()):
            notice(f"{found.location}: no gallery yet; the first enrolment will create it")
            model = choose_model(model)

    with (
        samevoice.Gallery(gallery, model, device=device, precision=precision, languages=languages) as opened,
        running.listen(host, port) as listener,
    ):
        app = samevoice.create_app(opened, {token: [ADMINISTER], **limited}, clips, conversations)
        # A damaged gallery or a missing model shows now, and not at the first request.
        _ = opened.lineup() if exists else opened.model
        if not ip_address(listener.getsockname()[0]).is_loopback:
            notice("other machines can connect, and HTTP is not encrypted: put an HTTPS proxy in front")
        print_line(f"Open {running.address_of(listener)}/{'' if given else f'#token={token}'}")
        print_line("The token is $SAMEVOICE_TOKEN." if given else f"Token: {token}")
        logging.basicConfig(format="%(asctime)s %(message)s")
        logging.getLogger("samevoice").setLevel(logging.INFO)
        running.run(app, listener)
