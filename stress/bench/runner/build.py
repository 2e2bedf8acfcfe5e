"""Gets the packages and the peers, and builds the benchmark's programs."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Optional, Union

BENCH = Path(__file__).resolve().parents[1]
ROOT = BENCH.parents[1]
COMPILERS = {"gcc": {"CC": "gcc", "CXX": "g++"}, "clang": {"CC": "clang-22", "CXX": "clang++-22"}}


def run(*command: Union[str, Path], env: Optional[dict[str, str]] = None) -> str:
    """Returns the command's output, and shows it only if the command fails."""
    done = subprocess.run(command, env=env, text=True, stdout=subprocess.PIPE)
    if done.returncode:
        sys.exit(f"{done.stdout}bench: {command[0]} failed")
    return done.stdout


def install_packages() -> None:
    lists = (BENCH / "packages", ROOT / "tests/integration/packages")
    run(ROOT / ".ci/need", *(name for each in lists for name in each.read_text().split()))


def conda_prefix(prefix: Path) -> Optional[Path]:
    """Makes the prefix unless it exists. Without one, its peers are reported as absent."""
    if prefix.exists():
        return prefix
    if not shutil.which("micromamba"):
        print("No micromamba: mimalloc, protobuf, upb and folly will be absent.", file=sys.stderr)
        return None
    print(f"Installing mimalloc, protobuf, upb and folly in {prefix}", file=sys.stderr)
    done = subprocess.run(["micromamba", "create", "-y", "-q", "-p", str(prefix),
                           "-c", "conda-forge", "mimalloc>=3.2", "libprotobuf", "folly"])
    if done.returncode:
        print("micromamba failed: those will be absent.", file=sys.stderr)
        shutil.rmtree(prefix, ignore_errors=True)
        return None
    return prefix


def find_programs(directory: Path, wanted: set[str]) -> dict[str, Path]:
    """The paths of those wanted programs that are configured, built or not."""
    targets = json.loads((directory / "meson-info/intro-targets.json").read_text())
    return {target["name"]: Path(target["filename"][0]) for target in targets
            if target["name"] in wanted and Path(target["defined_in"]).parent == BENCH}


def build(directory: Path, compiler: str, prefix: Optional[Path], wanted: set[str]) -> None:
    """Builds those of the wanted programs that can be built."""
    peers = f"-Dbench_peers={prefix or ''}"
    configured = directory / "bench-options"
    if not (configured.exists() and configured.read_text() == peers):
        shutil.rmtree(directory, ignore_errors=True)
        run("meson", "setup", directory, ROOT, "-Dbench=true", "-Dstress=disabled", peers,
            env={**os.environ, **COMPILERS[compiler]})
        configured.write_text(peers)

    print(f"Building with {compiler}", file=sys.stderr)
    run("ninja", "-C", directory, "build.ninja")
    if programs := find_programs(directory, wanted):
        run("ninja", "-C", directory, *(path.relative_to(directory) for path in programs.values()))
