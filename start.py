"""Runs SUFO from a checkout, after installing what the command needs into .venv.

python3 start.py app [DIR]    the dashboard; any other `sufo` command works too
python3 start.py app --train  with torch too, so that it can start studies
python3 start.py install      only installs; takes --train and --cluster
python3 start.py wheels       fills the folder `wheels`, to install from with no network
python3 start.py test         lint, types, import rules and tests; --slow adds the longest
"""

import ast
import hashlib
import os
import platform
import shutil
import subprocess
import sys
import venv
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# This file keeps to old syntax, so that an old Python gets as far as this.
if sys.version_info < (3, 11):  # noqa: UP036
    sys.exit(f"SUFO needs Python 3.11 or later, and this is {platform.python_version()}.")

ROOT = Path(__file__).resolve().parent
WHEELS = ROOT / "wheels"
TESTED_TORCH, ANY_TORCH = "torch==2.13.0", "torch>=2.11"
# Windows allows 260 characters in a path, and torch's own take about 190 of them.
LONGEST_WINDOWS_ROOT = 60
EXTRAS = {"run": ["train"], "predict": ["train"], "test": ["train", "cluster", "dev"]}
# The browser's tests often wait, so three processes keep two cores busy.
IN_PARALLEL = ("--numprocesses=3", "--dist=worksteal", "--durations=10")


def environment_for(root: Path, is_windows: bool) -> Path:
    if is_windows and len(str(root)) > LONGEST_WINDOWS_ROOT:
        name = hashlib.sha256(bytes(root)).hexdigest()[:8]
        return Path(os.environ["LOCALAPPDATA"], "sufo", f"venv-{name}")
    return root / ".venv"


ENVIRONMENT = environment_for(ROOT, os.name == "nt")
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
PYTHON = PROGRAMS / ("python.exe" if os.name == "nt" else "python")
LIBRARIES = ENVIRONMENT / ("Lib" if os.name == "nt" else "lib")
PIP = (PYTHON, "-m", "pip")


def succeeds(*command: str | Path, **variables: str) -> bool:
    return subprocess.call(command, cwd=ROOT, env=os.environ | variables) == 0


def call(*command: str | Path) -> None:
    if not succeeds(*command):
        sys.exit(1)


def ensure_environment() -> None:
    """Make it anew if its Python is old or gone, or if it never got pip."""
    is_sound = "import pip, sys; sys.exit(sys.version_info < (3, 11))"
    try:
        if subprocess.run([PYTHON, "-c", is_sound], capture_output=True).returncode == 0:
            return
    except OSError:
        pass
    venv.create(ENVIRONMENT, clear=True, with_pip=True)


def install(extras: list[str]) -> None:
    ensure_environment()
    wanted = (ROOT / "pyproject.toml").read_bytes() + f"{ROOT}{extras}".encode()
    installed = ENVIRONMENT / f"installed-{hashlib.sha256(wanted).hexdigest()[:16]}"
    if installed.exists():
        return
    print(f"Installing into {ENVIRONMENT}. This takes a few minutes, once.", file=sys.stderr)
    options = ["--quiet", *(["--no-index", f"--find-links={WHEELS}"] if WHEELS.is_dir() else [])]
    if "train" in extras and not WHEELS.is_dir():
        install_torch(pip_settings())
    call(*PIP, "install", *options, "--no-compile", "--editable", project(extras))
    # Pip would compile on one core, and every library's tests too.
    succeeds(PYTHON, "-m", "compileall", "-qq", "-j0", "-x", r"[/\\]tests[/\\]", LIBRARIES)
    installed.touch()


def project(extras: list[str]) -> str:
    return f".[{','.join(extras)}]" if extras else "."


def pip_settings() -> dict[str, str]:
    """From its files and its variables, by name."""
    listed = subprocess.run([*PIP, "config", "list"], capture_output=True, text=True).stdout
    lines = (line.partition("=") for line in listed.splitlines())
    return {name.rpartition(".")[2]: ast.literal_eval(value) for name, _, value in lines if value}


def install_torch(settings: dict[str, str]) -> None:
    """The build that fits this computer's GPU, or its lack of one."""
    if subprocess.run([*PIP, "show", "torch"], capture_output=True).returncode == 0:
        return  # It may be one that the user chose.
    if sys.platform == "darwin" and platform.machine() != "arm64":
        sys.exit("Torch has no build for this Mac's Python. Train elsewhere; reviewing works here.")
    # uv picks the build, but reads none of pip's settings, and must not go around a site's index.
    has_own_source = settings.keys() & {"index-url", "extra-index-url", "find-links", "no-index"}
    if sys.platform != "darwin" and not has_own_source and succeeds(*PIP, "install", "-q", "uv"):
        names = {"proxy": "HTTPS_PROXY", "cert": "SSL_CERT_FILE"}
        variables = {names[name]: settings[name] for name in names if name in settings}
        uv = [
            str(PYTHON),
            "-m",
            "uv",
            "pip",
            "install",
            "--torch-backend=auto",
            f"--python={PYTHON}",
        ]
        if succeeds(*uv, TESTED_TORCH, **variables):
            return
    # An older system may have no build of the tested version.
    if not succeeds(*PIP, "install", "--quiet", "--no-compile", TESTED_TORCH):
        call(*PIP, "install", "--quiet", ANY_TORCH)


def fill_wheels(extras: list[str]) -> None:
    """For another computer with the same system and version of Python."""
    ensure_environment()
    builders = ["hatchling", "editables", *([TESTED_TORCH] if "train" in extras else [])]
    partial = WHEELS.with_name("wheels.partial")
    call(*PIP, "wheel", "--quiet", f"--wheel-dir={partial}", project(extras), *builders)
    shutil.rmtree(WHEELS, ignore_errors=True)
    partial.rename(WHEELS)
    print(f"Filled {WHEELS}. Copy SUFO's folder, without .venv, to the other computer.")


def install_browser(wait_for_playwright: Callable[[], None]) -> None:
    if shutil.which("chromium"):
        return
    if shutil.which("apt-get") and os.geteuid() == 0:
        call("apt-get", "update", "-qq")
        call("apt-get", "install", "-y", "-qq", "chromium")
    else:
        wait_for_playwright()
        call(PROGRAMS / "playwright", "install", "chromium")


def test(*arguments: str) -> None:
    call(PROGRAMS / "ruff", "check")
    call(PROGRAMS / "ruff", "format", "--check")
    call(PROGRAMS / "lint-imports")
    # Else, where Python may not write its byte code, each of many processes compiles it anew.
    call(PYTHON, "-m", "compileall", "-q", "sufo_core", "pages")
    if arguments in ((), ("--slow",)):
        arguments = *IN_PARALLEL, "-m", "" if arguments else "not slow"
    with subprocess.Popen([PROGRAMS / "mypy"], cwd=ROOT) as types:
        has_passed = succeeds(PROGRAMS / "pytest", *arguments)
    sys.exit(types.returncode or not has_passed)


def main(command: str = "app", *arguments: str) -> None:
    extras = set(EXTRAS.get(command, ()))
    extras |= {name for name in ("train", "cluster") if f"--{name}" in arguments}
    if any(argument.startswith(("--scheduler", "--all-gpus")) for argument in arguments):
        extras.add("cluster")
    arguments = tuple(one for one in arguments if one not in ("--train", "--cluster"))
    if command == "test":
        with ThreadPoolExecutor() as beside:
            installed = beside.submit(install, sorted(extras))
            install_browser(installed.result)
        installed.result()
        test(*arguments)
        return
    (fill_wheels if command == "wheels" else install)(sorted(extras))
    if command in ("wheels", "install"):
        return
    sufo = [str(PROGRAMS / "sufo"), command, *arguments]
    # Its hints then name a command that works without the environment on the path.
    os.environ["SUFO_COMMAND"] = f"{Path(sys.executable).stem} {sys.argv[0]}"
    if os.name == "posix":
        os.execv(sufo[0], sufo)
    sys.exit(subprocess.call(sufo))


if __name__ == "__main__":
    main(*sys.argv[1:])
