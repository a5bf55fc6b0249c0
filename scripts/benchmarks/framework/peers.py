"""Installs the programs that we compare with, from their registries."""

import shutil
import sys
import zipfile
from pathlib import Path

from .cache import cached, install


class Peers:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def npm(self, package: str, version: str) -> Path:
        """The `node_modules` folder that holds the package. Its commands are in `.bin`."""
        options = ["--ignore-scripts", "--no-audit", "--no-fund", f"{package}@{version}"]
        folder = self.folder / f"npm-{package.replace('/', '-')}-{version}"
        return cached(folder, lambda to: install("npm", "install", "--prefix", to, *options)) / "node_modules"

    def pip(self, package: str, version: str) -> Path:
        """The folder that holds the package's commands."""

        def build(to: Path) -> None:
            install(sys.executable, "-m", "venv", to)
            install(to / "bin/pip", "install", "--quiet", f"{package}=={version}")

        return cached(self.folder / f"pip-{package}-{version}", build) / "bin"

    def cargo(self, package: str, version: str) -> Path:
        """The folder that holds the crate's commands."""
        options = ["--quiet", "--locked", f"{package}@{version}"]
        folder = self.folder / f"cargo-{package}-{version}"
        return cached(folder, lambda to: install("cargo", "install", "--root", to, *options)) / "bin"

    def conda(self, package: str, version: str, program: str) -> Path | None:
        """`program` from conda-forge; without micromamba, the one on PATH if there is one."""
        if not shutil.which("micromamba"):
            found = shutil.which(program)
            return Path(found) if found else None
        options = ["--yes", "--quiet", "--channel", "conda-forge", f"{package}={version}"]
        folder = self.folder / f"conda-{package}-{version}"
        cached(folder, lambda to: install("micromamba", "create", "--prefix", to / "env", *options))
        return folder / "env/bin" / program

    def python_alfred(self) -> list[str | Path]:
        """The command of Python Alfred 0.8.0, less the event's name.

        Its hooks are only unpacked: once the package is installed, they ask PyPI for news at each start. Running
        them without the `uv run` that its settings use favours the peer.
        """

        def build(to: Path) -> None:
            options = ["--quiet", "--no-deps", "--only-binary", ":all:", "--python-version", "3.13", "--dest"]
            install(sys.executable, "-m", "pip", "download", *options, to, "moai-adk==0.8.0")
            with zipfile.ZipFile(next(to.glob("*.whl"))) as wheel:
                wheel.extractall(to)

        folder = cached(self.folder / "moai-adk-0.8.0", build)
        return [sys.executable, folder / "moai_adk/templates/.claude/hooks/alfred/alfred_hooks.py"]

    def safety_net(self) -> list[str | Path]:
        """The command of cc-safety-net 2.4.5 as a Claude Code hook."""
        script = self.npm("cc-safety-net", "2.4.5") / "cc-safety-net/dist/bin/cc-safety-net.js"
        return ["node", script, "hook", "--claude-code"]
