"""Random histories of installs in real environments, held against a model.

The invariant: after each of our steps, every file outside the planned packages is as it was, byte
for byte. The planned packages are all old or all new, or the record says that the install was cut
off. Going back never discards what the user did to a package after its install had finished.
"""

import os
import re
import shutil
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, Phase, assume, given, seed, settings
from hypothesis import strategies as st

from ..support import native
from ..support.installs import SHARED, TOYS, Toys, id_in, publish_toys, snapshot, toy_files
from ..support.native import WINDOWS

pytestmark = pytest.mark.big
SEED = int(os.environ.get("IPY_CUDADIAG_SEED", 1))
TIMES = int(os.environ.get("IPY_CUDADIAG_HISTORIES", 1))
NOTES = re.compile(r"conda-meta.history$")

toy, version = st.sampled_from(TOYS), st.integers(1, 3)
plan = st.dictionaries(toy, version, min_size=1, max_size=2)
harm = st.tuples(
    st.sampled_from(["us", "pip"]), st.integers(1, 45), st.sampled_from(["kill", "interrupt"])
)
ARGUMENTS = {
    "install": st.tuples(plan),
    "spoil_an_install": st.tuples(plan, harm),
    "install_twice_at_once": st.tuples(version, version),
    "install_while_the_user_does": st.tuples(version, version),
    "go_back": st.tuples(st.integers(0, 2)),
    "kill_going_back": st.tuples(st.integers(1, 14)),
    "user_installs": st.tuples(st.sampled_from([*TOYS, "plots"]), version),
    "user_edits": st.tuples(toy, st.sampled_from(["__init__.py", "notes.txt"])),
    "user_moves_a_folder_in": st.tuples(),
    "user_puts_a_copy_on_the_path": st.tuples(toy),
    "relocate": st.tuples(st.sampled_from(["move", "copy", "link"])),
}
KINDS = [*ARGUMENTS, "install", "install", "go_back", "go_back", "go_back", "spoil_an_install"]
step = st.sampled_from(KINDS).flatmap(lambda kind: st.tuples(st.just(kind), ARGUMENTS[kind]))


def is_of(names, path):
    pattern = "|".join(name.replace("_", "[_-]") for name in names)
    return bool(names and re.search(rf"[\\/]({pattern})([\\/]|-\d|\.exe$|$)", path))


class History:
    def __init__(self, world, index, manager):
        self.root = Path(tempfile.mkdtemp(dir=world.root)).resolve()
        self.toys = Toys(world, index, manager, self.root / "env")
        self.installs = []  # those that stand, the oldest first
        self.cut_off = None

    def files(self):
        """By paths that a move of the environment leaves the same."""
        own = os.path.realpath(self.toys.prefix) + os.sep
        found = snapshot(self.root, self.toys.on_the_path)
        return {p.replace(own, f"<env>{os.sep}"): digest for p, digest in found.items()}

    @staticmethod
    def part(files, names):
        return {p: d for p, d in files.items() if p.startswith("<env>") and is_of(names, p)}

    def check_the_rest(self, before, names):
        after = self.files()
        changed = {path for path in {*before, *after} if before.get(path) != after.get(path)}
        changed -= {*self.part(before, names), *self.part(after, names)}
        is_needed = any(self.toys.version_of(n) for n in (*TOYS, "plots") if n not in names)
        for path in changed:
            is_shared = path.replace("\\", "/").endswith(SHARED) and not (
                is_needed and path in before
            )
            assert path.startswith("<env>") and (is_shared or NOTES.search(path)), path

    def is_new(self, wanted):
        folder = self.toys.folder_of("")
        files = [item for pair in wanted.items() for item in toy_files(*pair).items()]
        return all((folder / p).exists() and (folder / p).read_text() == text for p, text in files)

    def pins(self, wanted):
        return [f"{name}=={version}" for name, version in wanted.items()]

    def install(self, wanted, sabotage=None, meanwhile=()):
        before = self.files()
        changing = {n: v for n, v in wanted.items() if self.toys.version_of(n) != v}
        said = self.toys.install(*self.pins(wanted), sabotage=sabotage)
        self.check_the_rest(before, [*changing, *meanwhile])
        self.judge(changing, before, said)

    def judge(self, wanted, before, said):
        old, now = self.part(before, wanted), self.part(self.files(), wanted)
        done = SimpleNamespace(wanted=wanted, old=old, new=now, id=id_in(said))
        assert "Traceback" not in said or "KeyboardInterrupt" in said, said
        excuses = "Installed|sabotaged|cut off|change nothing|affecting plots|has changed since"
        assert re.search(f"{excuses}|not a part of|Another install", said), said
        if self.cut_off:
            assert now == old and "Installed." not in said, said
        elif "Installed." not in said and "was cut off" in self.toys.notice():
            self.cut_off = done
        elif "Installed." in said or now != old:
            assert self.is_new(wanted), said
            self.installs += [done] * bool(wanted)

    def spoil_an_install(self, wanted, sabotage):
        who, count, action = sabotage
        if who == "pip" and self.toys.manager == "pip":
            self.install(wanted, ("pip", count // 3 + 1, action.replace("interrupt", "fail")))
        else:
            self.install(wanted, ("us", count, action))

    def install_twice_at_once(self, *versions):
        plans = [{n: v} for n, v in zip(TOYS, versions) if self.toys.version_of(n) != v]
        before = self.files()
        running = [self.toys.start(self.toys.command(*self.pins(each))) for each in plans]
        said = [process.communicate("")[0] for process in running]
        self.check_the_rest(before, TOYS[:2])
        for wanted, output in sorted(zip(plans, said), key=lambda pair: id_in(pair[1])):
            self.judge(wanted, before, output)

    def install_while_the_user_does(self, ours, theirs):
        if not self.cut_off and self.toys.version_of("arrays") != ours:
            command = self.toys.users_command("install", f"tables=={theirs}")
            self.install({"arrays": ours}, ("us", 1, command, "saved"), meanwhile=["tables"])
            assert self.toys.version_of("tables") == theirs or not self.is_new({"arrays": ours})

    def go_back(self, which, sabotage=None):
        choices = [self.cut_off] if self.cut_off else self.installs[::-1]
        if not choices:
            before = self.files()
            assert "no install" in self.toys.back() and self.files() == before
            return
        install = choices[which % len(choices)]
        install = install if install.id else choices[0]
        before = self.files()
        said = self.toys.back(*[install.id] * (install is not choices[0]), sabotage=sabotage)
        self.check_the_rest(before, install.wanted)
        now = self.part(self.files(), install.wanted)
        if "not taken back" in said:
            assert self.files() == before and not self.cut_off
            is_changed = any(install.new.get(p) != d for p, d in now.items()) or not now
            assert is_changed or len(now) < len(install.new) or self.toys.version_of("plots"), said
            return
        if "sabotaged" in said and "was cut off" in self.toys.notice():
            self.cut_off = install
        elif "sabotaged" in said and self.files() == before:
            return
        else:
            self.check_gone_back(install, before, now, said)
            self.cut_off = None
        self.installs = [other for other in self.installs if other is not install]

    def check_gone_back(self, install, before, now, said):
        assert re.search("Went back|Left as it is|sabotaged", said), said
        left = set(re.findall(r"\w+", said.partition("was cut off:")[2].replace("-", "_")))
        assert self.cut_off or not left
        users = {path: d for path, d in before.items() if path.endswith("notes.txt")}
        assert users.items() <= self.files().items()
        undone = set(install.wanted) - left
        now, old, before = (
            {p: d for p, d in self.part(files, undone).items() if p not in users}
            for files in (now, install.old, before)
        )
        assert now == old, said
        assert self.cut_off or before.items() <= {*install.new.items(), *old.items()}

    def kill_going_back(self, count):
        self.go_back(0, ("us", count, "kill"))

    def user_installs(self, name, version):
        if not self.cut_off or name == "plots" or name not in self.cut_off.wanted:
            wanted = name if name == "plots" else f"{name}=={version}"
            self.toys.attempt(*self.toys.users_command("install", wanted))

    def user_edits(self, name, file):
        if self.toys.version_of(name):
            with open(self.toys.folder_of(name) / file, "a") as edited:
                edited.write("# mine\n")

    def user_moves_a_folder_in(self):
        folder = Path(tempfile.mkdtemp(dir=self.root))
        native.write(folder / "results.csv", "a year of work")
        folder.rename(self.toys.site / f"mine_{folder.name}")

    def user_puts_a_copy_on_the_path(self, name):
        for path in (*self.toys.site.glob(name), *self.toys.site.glob(f"{name}-*")):
            shutil.copytree(path, self.toys.on_the_path / path.name, dirs_exist_ok=True)

    def relocate(self, how):
        real = Path(os.path.realpath(self.toys.prefix))
        place = Path(tempfile.mkdtemp(dir=self.root)) / "env"
        if how == "move":
            real.rename(place)
        elif how == "copy":
            shutil.copytree(real, place, symlinks=True)
        elif WINDOWS:  # Wine has no links, but the drive's letter can be spelt in two ways
            place = Path(str(real)[0].lower() + str(real)[1:])
        else:
            place.symlink_to(real)
        self.toys.reach_through(place)

    def close(self):
        """There is always a way out of a cut-off install."""
        if self.cut_off:
            self.go_back(0)
        assert not self.toys.notice()
        for path in self.toys.on_the_path.glob("*[!y]"):
            shutil.rmtree(path)
        shutil.rmtree(self.root, ignore_errors=True)


def play(world, index, manager, histories, length):
    publish_toys(index)

    @seed(SEED)
    @settings(
        max_examples=histories * TIMES,
        deadline=None,
        database=None,
        phases=[Phase.generate],  # a history takes too long to be shrunk
        suppress_health_check=list(HealthCheck),
    )
    @given(plan, st.lists(step, min_size=length, max_size=length))
    def holds(first, steps):
        assume(len({kind for kind, _ in steps}) > length // 2)
        history = History(world, index, manager)
        history.user_installs("arrays", 1)
        for kind, arguments in [("install", (first,)), *steps, ("go_back", (0,))]:
            getattr(history, kind)(*arguments)
        history.close()

    holds()


@pytest.mark.linux
@pytest.mark.host
@pytest.mark.wheels("kernel")
@pytest.mark.parametrize(
    ("manager", "histories", "length"), [("uv", 6, 10), ("pip", 2, 8), ("conda", 1, 8)]
)
def test_no_history_harms_a_file(world, index, manager, histories, length):
    play(world, index, manager, histories, length)


@pytest.mark.windows
@pytest.mark.portable
def test_no_history_harms_a_file_on_windows(world, index):
    play(world, index, "pip", 1, 5)
