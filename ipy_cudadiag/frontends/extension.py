"""Loading, unloading, the settings and the hook.

Every kernel pays for this module, so it imports the rest only when there is work to do.
"""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING, Any

from IPython.core.magic import Magics, line_cell_magic, magics_class, no_var_expand
from traitlets import Bool

from .. import config
from .basics import WORDS, Harmless, inside_a_cell

if TYPE_CHECKING:
    from .session import Session

_MAGICS = ("%cudadiag", "%%cudadiag")


@magics_class
class CudaDiag(Magics):
    auto = Bool(True, help="Diagnose a cell that fails to load a native library.").tag(config=True)
    early_warning = Bool(
        True,
        help="Check a GPU package when it is first imported; warn if it cannot use the GPU.",
    ).tag(config=True)
    widgets = Bool(True, help="Show buttons. If False, reports are static HTML and text.").tag(
        config=True
    )

    def __init__(self, shell: Any) -> None:
        super().__init__(shell)
        self._imported_before = set(sys.modules)
        self._last_error = id(getattr(sys, "last_value", None))
        self._modules = len(sys.modules)
        self._session: Session | None = None

    @property
    def session(self) -> Session:
        if self._session is None:
            from .session import Session

            self._session = Session(self.shell, self, self._imported_before)
        return self._session

    @no_var_expand
    @line_cell_magic
    def cudadiag(self, line: str, cell: str | None = None) -> Any:
        """Say why a native library does not load in this kernel, and fix it.

        %cudadiag                   Diagnose the last failure; with none, the same as env
        %cudadiag import X          Run the import, watching its loads and native output
        %cudadiag run [--fix] CODE  The same for any statement
        %%cudadiag [--fix]          The same for a cell. --fix applies the recommended fix,
                                    and runs the code again if it raised
        %cudadiag check TARGET      Predict a load without making it. TARGET is a path, a
                                    library name, an import name or a distribution name
        %%cudadiag explain          Diagnose the error or build output pasted into the cell
        %cudadiag env               Whether each package can use the GPU; what is installed
        %cudadiag build [--try]     Whether a CUDA extension can compile; --try compiles one
        %cudadiag fix [N]           Apply the last report's recommended fix, or its Nth
        %cudadiag install [--yes]   Show what the last report's install would change; run it
        %cudadiag undo              Revert the latest fix
        %cudadiag remember          Keep the applied fixes for this Python environment
        %cudadiag fixes             List the remembered fixes
        %cudadiag forget [N]        Drop them all, or the Nth

        Settings: %config CudaDiag
        """
        __tracebackhide__ = True
        from .commands import run

        return run(self.session, line.strip(), cell)

    def after_cell(self, result: Any) -> None:
        # %run and %time show an error without passing it on, but they do set sys.last_value.
        last, error = getattr(sys, "last_value", None), getattr(result, "error_in_exec", None)
        if error is None and id(last) != self._last_error:
            error = last
        has_news = self._session is not None and self._session.reported
        if error is None and len(sys.modules) == self._modules and not has_news:
            return
        if inside_a_cell():
            return  # under %%capture and the like: wait for the end of the outer cell
        self._last_error = id(last)
        with Harmless():
            source = getattr(getattr(result, "info", None), "raw_cell", "") or ""
            self.session.after_cell(error, source)
        self._modules = len(sys.modules)


def _complete(shell: Any, event: Any) -> list[str]:
    before = event.text_until_cursor[: len(event.text_until_cursor) - len(event.symbol)].split()[1:]
    if event.command.startswith("%%"):
        options = {"": ["--fix", "explain"]}
    else:
        options = {
            "": [word for word in WORDS if word != "explain"],
            "run": ["--fix"],
            "build": ["--try"],
            "install": ["--yes"],
        }
    words = [word for word in options.get(" ".join(before), ()) if word.startswith(event.symbol)]
    if not words:
        from IPython.core.error import TryNext

        raise TryNext
    return words


def load(shell: Any) -> None:
    unload(shell)
    extension = CudaDiag(shell)
    shell.register_magics(extension)
    shell.events.register("post_run_cell", extension.after_cell)
    for magic in _MAGICS:
        shell.set_hook("complete_command", _complete, str_key=magic)
    if sys.platform not in ("win32", "linux"):
        extension.auto = extension.early_warning = False
        name = "macOS" if sys.platform == "darwin" else sys.platform
        print(f"cudadiag: {name} is not supported; CUDA runs only on Windows and Linux.")
    elif os.path.lexists(config.fixes_file()):
        with Harmless():
            from ..api.changes import apply_remembered

            apply_remembered()


def unload(shell: Any) -> None:
    """Applied fixes stay."""
    extension = shell.magics_manager.registry.pop("CudaDiag", None)
    if extension:
        shell.events.unregister("post_run_cell", extension.after_cell)
        shell.configurables.remove(extension)
        for kind, magic in zip(("line", "cell"), _MAGICS):
            shell.magics_manager.magics[kind].pop("cudadiag", None)
            shell.strdispatchers["complete_command"].strs.pop(magic, None)
