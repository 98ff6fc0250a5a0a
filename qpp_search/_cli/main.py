"""The entry point: the list of commands, and how any of them ends."""

import atexit
import gc
import signal
import sys
from importlib import import_module
from typing import Any, NoReturn

import click

from qpp_search._cli.output import note
from qpp_search.errors import QppError

# Each is the click command of that name in the module of that name, in this folder.
COMMANDS = [
    *("demo", "diagnose", "search", "evaluate", "calibrate", "fit", "embed"),
    *("replay", "report", "baseline", "compare", "proxy"),
]

FAILED = 2  # 1 is kept for a verdict, so that CI can tell a worse search from a broken job


class _Commands(click.Group):
    """Loads each command when it is asked for, and turns its errors into one line."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        # Looking for garbage during imports and at exit takes a fifth of a short command's time.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
        return super().__call__(*args, **kwargs)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"qpp_search._cli.{cmd_name}"), cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        previous = signal.signal(signal.SIGTERM, _unwind)
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            _end("Interrupted.", 128 + signal.SIGINT)
        except QppError as error:
            _end(f"Error: {error}", FAILED)
        except MemoryError as error:
            error.__traceback__ = None  # its frames hold the memory that the message needs
            _end("Error: out of memory; give this command more of it, or less input.", FAILED)
        except BrokenPipeError:
            raise  # click ends quietly when the reader, such as `head`, has gone
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            _end(f"Error: {where}{error.strerror or error}.", FAILED)
        except click.ClickException, click.Abort, click.exceptions.Exit:
            raise
        except Exception:
            sys.excepthook(*sys.exc_info())
            _end("Error: this is a bug in qpp_search; the traceback shows where.", FAILED)
        finally:
            signal.signal(signal.SIGTERM, previous)


def _unwind(number: int, frame: object) -> NoReturn:
    """Leave by an exception, so that temporary indices and files are removed."""
    sys.exit(128 + number)


def _end(message: str, code: int) -> NoReturn:
    note(message)
    sys.exit(code)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="qpp-search")
def main() -> None:
    """Tell which searches on OpenSearch or Elasticsearch are likely to have gone badly.

    \b
    Example:
      qpp-search search --index docs --field text "wing flutter"
    """
