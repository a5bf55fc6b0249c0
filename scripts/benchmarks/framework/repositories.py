"""Generates the repositories: ten files a folder, 3.5 KB a file, an ignored build folder, and some changes."""

import os
import random
import subprocess
from pathlib import Path

from .cache import cached

SIZES = (500, 10_000, 80_000)

GIT_ENVIRONMENT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    **{f"GIT_{role}_NAME": "Bench" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "bench@example.com" for role in ("AUTHOR", "COMMITTER")},
}
NAMES = ("order", "price", "user", "cart", "token", "retry", "cache", "query", "total", "stock", "invoice", "route")


def git(root: Path, *arguments: str | Path, stdin: bytes = b"") -> str:
    environment = {"PATH": os.environ["PATH"], **GIT_ENVIRONMENT}
    command: list[str | Path] = ["git", *arguments]
    return subprocess.check_output(command, cwd=root, env=environment, input=stdin).decode()


def source_path(number: int) -> str:
    folder = number // 10
    return f"src/p{folder // 400}/m{folder // 20 % 20}/u{folder % 20}/file{number}.py"


def dirty_paths(size: int) -> list[str]:
    """Three tracked files, far apart, that differ from HEAD."""
    return [source_path(number) for number in (0, size // 2, size - 1)]


def generate(root: Path, size: int) -> None:
    choice = random.Random(size)

    def name() -> str:
        return f"{choice.choice(NAMES)}_{choice.randrange(10_000):04}"

    lines = [f"{name()} = {name()}({name()}, {choice.randrange(10**9)})\n" for _ in range(5_000)]
    files = {".gitignore": "build/\n.jj/\n", "pyproject.toml": '[project]\nname = "shop"\n'}
    files |= {source_path(number): "".join(choice.choices(lines, k=73)) for number in range(size)}
    stream = ["commit refs/heads/main\ncommitter Bench <bench@example.com> 1700000000 +0000\ndata 12\nAdd the shop\n"]
    stream += (f"M 100644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in files.items())
    git(root, "init", "--quiet", "--initial-branch", "main")
    git(root, "fast-import", "--quiet", stdin="".join(stream).encode())
    git(root, "tag", "generated")
    (root / "build").mkdir()
    for number in range(size // 10):
        (root / f"build/object{number}.o").write_bytes(choice.randbytes(500))


def ignore_data(root: Path, size: int) -> Path:
    """Generates a repository, and returns its ignored `data` folder, which is empty."""
    generate(root, size)
    (root / ".git/info").mkdir(exist_ok=True)
    (root / ".git/info/exclude").write_text("/data/\n")
    (root / "data").mkdir()
    return root / "data"


def prepare(cache: Path, size: int) -> Path:
    """The cached repository of `size` files."""
    return prepare_at(cached(cache / f"repository-{size}", lambda folder: generate(folder, size)), size)


def prepare_at(root: Path, size: int) -> Path:
    """A generated repository, rid of whatever an earlier topic did to it."""
    git(root, "checkout", "--quiet", "--force", "-B", "main", "generated")
    git(root, "clean", "--quiet", "-ffdx", *(f"--exclude=/{kept}" for kept in ("build", "data", ".jj")))
    for path in dirty_paths(size):
        with (root / path).open("a") as file:
            file.write("unsaved = True\n")
    for number in range(3):
        (root / f"src/untracked{number}.py").write_text(f"draft = {number}\n")
    git(root, "status", "--porcelain")  # Refreshes the index, which git-based peers would otherwise pay for.
    return root
