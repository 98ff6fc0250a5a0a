"""Adds plugins from Maven Central to an installation, once for each set of them."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from qpp_search.errors import InputError, OptionError

_GROUP = "org.opensearch.plugin"


def home_with(prefix: Path, version: str, plugins: Sequence[str]) -> Path:
    """The engine's own folder. List a plugin after those that it needs."""
    plain = prefix / "libexec/opensearch"
    if isinstance(plugins, str) or not all(re.fullmatch(r"\w[\w-]*", name) for name in plugins):
        raise OptionError(f"plugins must be a list such as ['opensearch-knn'], not {plugins!r}.")
    home = plain.with_name("_".join(["opensearch", *sorted(plugins)]))
    if home.exists():
        return home

    from filelock import FileLock

    with FileLock(f"{home}.lock"), tempfile.TemporaryDirectory(dir=home.parent) as name:
        if not home.exists():
            zips = [fetch(f"{_GROUP}:{each}:{version}.0", Path(name)) for each in plugins]
            # Linked, so that the copy takes no room. It gets its name only once it is whole.
            draft = Path(shutil.copytree(plain, Path(name, "home"), copy_function=os.link))
            java = {"PATH": os.defpath, "OPENSEARCH_JAVA_HOME": str(prefix / "lib/jvm")}
            installer = [str(draft / "bin/opensearch-plugin"), "install", "--batch"]
            _run([*installer, *map(Path.as_uri, zips)], "The plugins could not be installed", java)
            _run(["chmod", "-R", "a+rX", str(draft)], "The plugins could not be made readable")
            draft.rename(home)
    return home


def fetch(coordinates: str, folder: Path) -> Path:
    """The zip of `group:artifact:version`, from the repository that Maven is set up to use."""
    if not (maven := shutil.which("mvn")):
        raise InputError(f"{coordinates} is fetched with Maven: install mvn, or use Docker.")
    options = [f"-Dartifact={coordinates}:zip", f"-DoutputDirectory={folder}"]
    command = [maven, "--batch-mode", "--quiet", "dependency:copy", *options]
    _run(command, f"Maven could not fetch {coordinates}", folder=folder)
    return folder / f"{'-'.join(coordinates.split(':')[1:])}.zip"


def _run(
    command: list[str], failure: str, env: dict[str, str] | None = None, folder: Path | None = None
) -> None:
    ran = subprocess.run(command, env=env, cwd=folder, capture_output=True, text=True, check=False)
    if ran.returncode:
        lines = (ran.stdout + ran.stderr).splitlines()
        causes = [line for line in lines if "ERROR" in line or "Exception" in line] or lines[-1:]
        raise InputError(f"{failure}: {' '.join(causes[:1])}")
