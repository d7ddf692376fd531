"""Calling the public API, over HTTP or in this process."""

import gc
import os
import stat
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Any, BinaryIO

import click
import httpx

from lindisc.cli.failures import Exit, Failure, Interruption
from lindisc.cli.output import print_json, progress
from lindisc.cli.serve import SETTINGS, serve, setting_option
from lindisc.errors import LindiscError
from lindisc.jobs.spawning import head_start
from lindisc.settings import Settings

_CHUNK = 2**20
_TIMEOUT = httpx.Timeout(None, connect=10)
"""The server bounds its own work, by --max-seconds."""


class Client:
    def __init__(self, http: httpx.Client, interruption: Interruption, as_json: bool, is_local: bool) -> None:
        self._http, self.interruption, self.as_json, self.is_local = http, interruption, as_json, is_local

    def call(self, method: str, path: str, **arguments: Any) -> Any:
        with self.stream(method, path, **arguments) as response:
            return self.document(response)

    def document(self, response: httpx.Response) -> Any:
        try:
            return response.json() if response.read() else None
        except ValueError:
            raise Failure(Exit.FAILED, "not_lindisc", f"{self._address} does not answer as lindisc does.") from None

    @contextmanager
    def stream(self, method: str, path: str, **arguments: Any) -> Iterator[httpx.Response]:
        try:
            with self._http.stream(method, path, **arguments) as response:
                if not response.is_success:
                    raise self._failure(response)
                yield response
        except httpx.RequestError as error:
            raise Failure(Exit.UNAVAILABLE, "unreachable", f"No answer from {self._address}: {error}.") from None
        except UnicodeEncodeError:
            raise click.UsageError("An argument is not valid UTF-8.") from None

    @property
    def _address(self) -> str:
        return str(self._http.base_url.copy_with(username=None, password=None))

    def _failure(self, response: httpx.Response) -> Failure:
        if response.headers.get("content-type") == "application/problem+json":
            return Failure.of_problem(response.status_code, self.document(response))
        detail = f"{self._address} answered {response.status_code} {response.reason_phrase}, and not as lindisc does."
        return Failure.of_problem(response.status_code, {"code": "not_lindisc", "detail": detail, "errors": []})

    @contextmanager
    def sent(
        self, method: str, path: str, file: BinaryIO, parameters: Mapping[str, Any] | None = None
    ) -> Iterator[httpx.Response]:
        """The reply to a request whose body is this file, read a piece at a time."""
        about = os.fstat(file.fileno())
        size = about.st_size - file.tell() if stat.S_ISREG(about.st_mode) else None
        headers = {} if size is None else {"Content-Length": str(size)}

        def chunks() -> Iterator[bytes]:
            while True:
                # A body that is cut short stores nothing, so there is no need to wait for the answer.
                with self.interruption.postponed(False):
                    chunk = file.read(_CHUNK)
                if not chunk:
                    break
                yield chunk
                show(advance=len(chunk))
            show(description="Reading the file")

        with ExitStack() as stack:
            with progress("Sending the file", size) as show:
                request = self.stream(method, path, content=chunks(), headers=headers, params=parameters)
                response = stack.enter_context(request)
            yield response

    def present(self, document: Any, view: Callable[[Any], None]) -> None:
        (print_json if self.as_json else view)(document)


def given(values: Mapping[str, Any]) -> dict[str, Any]:
    """Without the options that were left out, so that the server's defaults apply."""
    return {name: value for name, value in values.items() if value is not None and value != ()}


def _remote(url: str, key: str | None) -> httpx.Client:
    if key and not (key.isascii() and key.isprintable()):
        raise click.BadParameter("a key has only printable ASCII characters.", param_hint="--key")
    headers = {"Authorization": f"Bearer {key.strip()}"} if key else {}
    try:
        return httpx.Client(base_url=url if "://" in url else f"http://{url}", headers=headers, timeout=_TIMEOUT)
    except httpx.InvalidURL as error:
        raise click.BadParameter(str(error), param_hint="--url") from None


@contextmanager
def _local(data_dir: Path, creates: bool, needs_job: bool) -> Iterator[httpx.Client]:
    if not creates and not data_dir.is_dir():
        detail = f"There is no data folder {data_dir}. Name a server with --url, or a folder with --data-dir."
        raise Failure(Exit.NOT_FOUND, "no_data_folder", detail)
    # Limits come from the variables that `serve` reads. Whoever may open the folder needs no key.
    settings = Settings(**serve.make_context("serve", []).params)
    settings = replace(settings, data_dir=data_dir, host="127.0.0.1", api_key=None, scoring_key=None, drain_seconds=0)
    with head_start(settings) if needs_job else nullcontext():
        from lindisc.cli.local import local_transport

        with local_transport(settings) as transport:
            yield httpx.Client(base_url="http://localhost", transport=transport)


def _chosen_url(url: str | None) -> str | None:
    """A flag beats a variable: --data-dir is obeyed even where LINDISC_URL is set."""
    source = click.get_current_context().get_parameter_source
    if source("data_dir") is not click.ParameterSource.COMMANDLINE:
        return url
    if source("url") is click.ParameterSource.COMMANDLINE:
        raise click.UsageError("Give --url or --data-dir, not both.")
    return None


def client_command(
    name: str | None = None, group: click.Group | None = None, creates: bool = False
) -> Callable[[Callable[..., None]], click.Command]:
    """Declare a command whose first argument is a Client. Only one that `creates` may start a new data folder."""

    def declare(function: Callable[..., None]) -> click.Command:
        @wraps(function)
        def run(url: str | None, key: str | None, data_dir: Path, as_json: bool, **arguments: Any) -> None:
            url, interruption = _chosen_url(url), Interruption()
            with _reported(as_json), interruption.watching(), ExitStack() as stack:
                http = stack.enter_context(_remote(url, key) if url else _local(data_dir, creates, "file" in arguments))
                if not gc.isenabled():  # The imports are over. Not even at the exit need their objects be walked.
                    gc.freeze()
                    gc.enable()
                function(Client(http, interruption, as_json, not url), **arguments)

        command = (group.command if group else click.command)(name)(run)
        command.params += [
            click.Option(["--json", "as_json"], is_flag=True, help="Print the API's JSON."),
            click.Option(["--url"], envvar="LINDISC_URL", show_envvar=True, help="The server. Default: none."),
            click.Option(["--key"], envvar="LINDISC_KEY", show_envvar=True, help="The server's key."),
            setting_option(SETTINGS["data_dir"]),
        ]
        return command

    return declare


@contextmanager
def _reported(as_json: bool) -> Iterator[None]:
    try:
        try:
            yield
        except BrokenPipeError:
            raise  # click ends quietly.
        except (LindiscError, OSError) as error:
            raise Failure(Exit.FAILED, getattr(error, "code", "system_error"), str(error)) from None
    except Failure as failure:
        # Here, and not by click, while the command's options are still at hand to name places by.
        failure.show(as_json)
        raise click.exceptions.Exit(failure.exit_code) from None
