"""Installs OpenSearch and a JDK from conda-forge, once for each user and version."""

import asyncio
import os
import shutil
import subprocess
import sys
from pathlib import Path

from qpp_search._runtime.extras import require
from qpp_search.errors import InputError
from qpp_search.launcher._supervisor import supervised

CACHE_VARIABLE = "QPP_SEARCH_CACHE_DIR"
COMPLETE = ".complete"


def installed(version: str) -> Path:
    """The folder that holds this release, downloaded now if need be."""
    require("engine", "filelock", "platformdirs", "rattler")
    prefix = _cache_folder() / f"opensearch-{version}"
    if (prefix / COMPLETE).exists():
        return prefix

    # Another process has its own event loop and umask, and stops at once on Ctrl-C.
    downloads = prefix.with_name(f"downloads-{os.getpid()}")
    script = f"import sys, {__name__} as conda; conda._install(*sys.argv[1:])"
    command = [sys.executable, "-c", script, version, str(prefix), str(downloads)]
    with supervised(command, downloads, stdout=subprocess.PIPE, umask=0o022) as installer:
        cause = " ".join(installer.communicate()[0].decode(errors="replace").split())
    if not (prefix / COMPLETE).exists():
        raise InputError(
            f"OpenSearch {version} could not be installed from conda-forge into {prefix}: "
            f"{cause or 'the installer was stopped'}"
        )
    return prefix


def _cache_folder() -> Path:
    import platformdirs

    if chosen := os.environ.get(CACHE_VARIABLE):
        return Path(chosen).expanduser().resolve()
    # Root's engine runs as another user, who cannot read root's home.
    if os.geteuid() == 0:
        return platformdirs.site_cache_path("qpp-search")
    return platformdirs.user_cache_path("qpp-search")


def _install(version: str, target: str, downloads: str) -> None:
    """The installer process. Progress goes to standard error, a failure to standard output."""
    from filelock import FileLock

    prefix = Path(target)
    print(
        f"Downloading OpenSearch {version} from conda-forge into {prefix} (about 400 MB, once)...",
        file=sys.stderr,
    )
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{prefix}.lock"):
            if (prefix / COMPLETE).exists():
                return
            shutil.rmtree(prefix, ignore_errors=True)  # What an interrupted attempt left.
            asyncio.run(_download(version, prefix, Path(downloads)))
            # The package lacks this folder, and the engine's user may not be able to make it.
            (prefix / "libexec/opensearch/plugins").mkdir(exist_ok=True)
            (prefix / COMPLETE).touch()
    except Exception as error:  # rattler's errors share no base class.
        print(error)


async def _download(version: str, prefix: Path, downloads: Path) -> None:
    from rattler import Gateway, VirtualPackage, install, solve

    jdk = 21 if version.startswith("2.") else 25  # 2.19 does not start on a later one
    records = await solve(
        ["conda-forge"],
        [f"opensearch=={version}", f"openjdk={jdk}"],
        gateway=Gateway(cache_dir=downloads / "index", show_progress=True),
        virtual_packages=VirtualPackage.detect(),
    )
    await install(records, prefix, cache_dir=downloads / "packages", show_progress=True)
