"""Runs SUFO from a checkout, after installing what the command needs into .venv.

python3 start.py app [DIR]    the dashboard; any other `sufo` command works too
python3 start.py app --train  with torch too, so that it can start studies
python3 start.py test         lint, types, import rules and tests
"""

import hashlib
import os
import shutil
import subprocess
import sys
import venv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
TESTED_TORCH = "torch==2.13.0"
EXTRAS = {"run": "[train]", "test": "[train,cluster,dev]"}
BESIDE_THE_BROWSER = (["--ignore=tests/browser"], ["-m", "install", "tests/test_install.py"])


def call(*command: str | Path) -> None:
    if status := subprocess.call(command, cwd=ROOT):
        sys.exit(status)


def install(extras: str) -> None:
    wanted = (ROOT / "pyproject.toml").read_bytes() + f"{ROOT}{extras}".encode()
    installed = ENVIRONMENT / f"installed-{hashlib.sha256(wanted).hexdigest()[:16]}"
    if installed.exists():
        return
    print(f"Installing into {ENVIRONMENT}. This takes a few minutes, once.", file=sys.stderr)
    if not shutil.which("pip", path=PROGRAMS):
        venv.create(ENVIRONMENT, with_pip=True)
    pip: list[str | Path] = [PROGRAMS / "python", "-m", "pip", "install", "--quiet"]
    if extras:
        call(*pip, TESTED_TORCH)
    call(*pip, "--editable", f".{extras}")
    installed.touch()


def install_browser() -> None:
    if shutil.which("chromium"):
        return
    if shutil.which("apt-get") and os.geteuid() == 0:
        call("apt-get", "update", "-qq")
        call("apt-get", "install", "-y", "-qq", "chromium")
    else:
        call(PROGRAMS / "playwright", "install", "chromium")


def test(*arguments: str) -> None:
    call(PROGRAMS / "ruff", "check")
    call(PROGRAMS / "ruff", "format", "--check")
    call(PROGRAMS / "mypy")
    call(PROGRAMS / "lint-imports")
    if arguments:
        return call(PROGRAMS / "pytest", *arguments)
    # The browser's tests mostly wait, so the others run beside them and give way to them.
    with ThreadPoolExecutor() as beside:
        others = beside.map(quiet_tests, BESIDE_THE_BROWSER)
        status = subprocess.call([PROGRAMS / "pytest", "tests/browser"], cwd=ROOT)
        for done in others:
            print(done.stdout, done.stderr, flush=True)
            status = status or done.returncode
    sys.exit(status)


def quiet_tests(selection: list[str]) -> subprocess.CompletedProcess[str]:
    politely = ["nice"] if shutil.which("nice") else []
    command = [*politely, str(PROGRAMS / "pytest"), *selection]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


def main(command: str = "app", *arguments: str) -> None:
    install(EXTRAS.get("run" if "--train" in arguments else command, ""))
    arguments = tuple(argument for argument in arguments if argument != "--train")
    if command == "test":
        install_browser()
        test(*arguments)
        return
    sufo = [str(PROGRAMS / "sufo"), command, *arguments]
    # Its hints then name a command that works without the environment on the path.
    os.environ["SUFO_COMMAND"] = f"{Path(sys.executable).stem} {sys.argv[0]}"
    if os.name == "posix":
        os.execv(sufo[0], sufo)
    sys.exit(subprocess.call(sufo))


if __name__ == "__main__":
    main(*sys.argv[1:])
