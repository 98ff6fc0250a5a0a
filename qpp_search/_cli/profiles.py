"""What `calibrate` and `fit` share: their options and the file they write."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import click

from qpp_search._cli.options import (
    Command,
    Decorator,
    cluster_options,
    file_option,
    json_option,
    model_options,
)
from qpp_search._cli.output import note
from qpp_search.errors import OptionError

if TYPE_CHECKING:
    from qpp_search._model.profile import Profile
    from qpp_search._training.collecting import Collected

MAX_QUERIES = 2000  # more would move the threshold by under a percentage point


def profile_options(command: Command) -> Command:
    """Those of both commands that write a profile."""
    options: list[Decorator] = [
        file_option("-o", "--output", required=True, help="The profile to write."),
        click.option(
            "--threshold",
            type=click.FloatRange(0, 1, min_open=True, max_open=True),
            help="The difficulty from which a search is hard.  [default: 0.8]",
        ),
        click.option("--vector-field", metavar="FIELD", help="As you will give it to wrap."),
        model_options,
        json_option,
        cluster_options,
    ]
    for option in reversed(options):
        command = option(command)
    return command


def note_reasons(reasons: Counter[str]) -> None:
    """Tell why searches lacked an input. That one is not repeated is no lack for a profile."""
    from qpp_search._dsl.reasons import MESSAGES

    for message, count in reasons.most_common(3):
        if message != MESSAGES["not_repeated"]:
            note(f"{count:,} searches lacked an input: {message}")


def write_profile(profile: Profile, found: Collected, threshold: float | None, path: Path) -> str:
    """Returns its name, which differs with its content, so that a log shows when it changed."""
    from hashlib import sha256

    from msgspec.structs import replace

    if threshold is not None and not 0 < threshold < 1:  # click lets nan through
        raise OptionError("--threshold must be a number between 0 and 1.")
    for model in (name for name, helps in profile.helps.items() if not helps):
        note(f"The {model} does not seem to suit these texts, so the profile leaves it out.")
    fields, threshold = found.fields or profile.fields, threshold or profile.threshold
    profile = replace(profile, fields=fields, threshold=threshold, made_without=found.made_without)
    name = f"{profile.name}-{sha256(profile.to_json()).hexdigest()[:8]}"
    path.write_bytes(replace(profile, name=name).to_json())
    return name


def sample(texts: list[str]) -> dict[str, str]:
    """Distinct texts, each under itself as its id: a popular query would fill the reference."""
    import random

    distinct = sorted({text.strip().casefold(): text.strip() for text in texts}.values())
    chosen = random.Random(0).sample(distinct, min(len(distinct), MAX_QUERIES))
    return {text: text for text in chosen if text}
