"""The `cudadiag` command. It does not import IPython."""

from __future__ import annotations

import argparse
import io
import os
import sys
from typing import TYPE_CHECKING, Sequence

from ..api.report import Report
from ..model import FixError
from .progress import progress

if TYPE_CHECKING:
    from ..api.state import Answer

_FORMATS = {"--json": "print JSON", "--markdown": "print a report for a bug tracker"}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="cudadiag",
        description="Says why a CUDA library will not load in this Python.",
        epilog="Exit codes: 0 fine, 1 a fault was found, 2 wrong usage.",
        allow_abbrev=False,
    )
    for flag, meaning in _FORMATS.items():
        parser.add_argument(flag, action="store_true", help=meaning)
    parser.add_argument(
        "--version", action="version", version=sys.modules["ipy_cudadiag"].__version__
    )
    commands = parser.add_subparsers(dest="command", required=True)
    check = commands.add_parser("check", help="predict a load without making it")
    check.add_argument("target", help="a path, a library name, an import name or a distribution")
    run = commands.add_parser("run", help="run Python code in a child process, and diagnose it")
    run.add_argument("-c", dest="code", help="the code to run, in place of a script")
    run.add_argument("script", nargs=argparse.REMAINDER, help="a script and its arguments")
    explain = commands.add_parser("explain", help="diagnose from error or build output")
    explain.add_argument("file", nargs="?", default="-", help="a log; by default, standard input")
    commands.add_parser("env", help="show what is installed")
    build = commands.add_parser("build", help="say whether CUDA extensions can compile")
    build.add_argument("--try", dest="try_compile", action="store_true", help="compile a test file")
    install = commands.add_parser("install", help="run the install that cures a target")
    install.add_argument(
        "--yes", action="store_true", help="do not ask; without it, a terminal asks"
    )
    install.add_argument("target", help="as for check")
    commands.add_parser("fixes", help="list the fixes remembered for this environment")
    forget = commands.add_parser("forget", help="drop them all, or one")
    forget.add_argument("number", nargs="?", help="its number in the list")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    end = words.index("--") if "--" in words else len(words)
    formats = {word for word in words[:end] if word in _FORMATS}  # they may stand anywhere
    parser = _parser()
    options = parser.parse_args([word for word in words[:end] if word not in formats] + words[end:])
    if len(formats) > 1:
        parser.error("choose one of --json and --markdown")
    for stream in (sys.stdout, sys.stderr):
        _print_anything(stream)
    try:
        if options.command in ("fixes", "forget"):
            print(_stored(options, "--json" in formats))
            return 0
        report = Report(_ask(parser, options, quiet=bool(formats)).diagnosis)
        print(_rendered(report, formats), flush=True)
    except FixError as error:
        print(f"cudadiag: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as in `cudadiag env | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    return 0 if report.ok else 1


def _rendered(report: Report, formats: set[str]) -> str:
    if "--json" in formats:
        import json

        return json.dumps(report.to_dict(), indent=1)
    return report.to_markdown() if formats else report.to_text()


def _print_anything(stream: object) -> None:
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")


def _stored(options: argparse.Namespace, as_json: bool) -> str:
    import json

    from ..api import changes
    from ..views import data, text

    fixes = changes.remembered()
    message = text.remembered(fixes)
    if options.command == "forget":
        only = changes.remembered_as(options.number) if options.number else None
        fixes = [entry for entry in fixes if only in (None, entry.fix)]
        message = changes.forget(only)
    listed = [{"summary": fix.summary, "code": fix.code, "skipped": stale} for fix, stale in fixes]
    return (
        json.dumps({"schema_version": data.SCHEMA_VERSION, "fixes": listed}, indent=1)
        if as_json
        else message
    )


def _ask(parser: argparse.ArgumentParser, options: argparse.Namespace, quiet: bool) -> Answer:
    from ..api import answers

    if options.command == "run":
        return _run(parser, options, quiet)
    if options.command == "explain":
        try:
            if options.file == "-":
                return answers.of_text(sys.stdin.buffer)
            with open(options.file, "rb") as file, progress("reading", sys.stderr):
                return answers.of_text(file)
        except OSError as error:
            parser.error(f"{options.file!r} cannot be read: {error.strerror}")
    if options.command in ("check", "install") and not options.target.strip():
        parser.error("the target is empty")
    if options.command == "install":
        from .cli_install import install

        return install(options.target, options.yes, sys.stderr if quiet else sys.stdout)
    with progress(
        "compiling a test file" if getattr(options, "try_compile", False) else "checking",
        sys.stderr,
    ):
        if options.command == "check":
            return answers.of_target(options.target)
        return (
            answers.of_env()
            if options.command == "env"
            else answers.of_build(try_compile=options.try_compile)
        )


def _run(parser: argparse.ArgumentParser, options: argparse.Namespace, quiet: bool) -> Answer:
    from . import child

    arguments = list(options.script)
    if "--" in arguments:
        arguments.remove("--")
    if options.code is None and not (arguments and os.path.exists(arguments[0])):
        parser.error(
            f"there is no script {arguments[0]!r}"
            if arguments
            else "run needs a script, or -c and code"
        )
    # Standard output belongs to the report, if a program will read it.
    return child.run(options.code, arguments, sys.stderr if quiet else sys.stdout)
