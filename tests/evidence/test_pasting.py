"""Text as people paste it gives the same answer as clean text."""

import html
import io
import json
import re
import textwrap

import pytest

import ipy_cudadiag as cd
from ipy_cudadiag import limits
from ipy_cudadiag.api import answers

SITE = r"C:\Users\user\anaconda3\envs\graphs\lib\site-packages"
TEXTS = {
    "dgl": rf"FileNotFoundError: Could not find module '{SITE}\dgl\dgl.dll' (or one of its "
    "dependencies). Try using the full path with constructor syntax.",
    "onnxruntime": "2024-05-01 10:00:00.1 [E:onnxruntime:Default, provider_bridge_ort.cc:1744 "
    "TryGetProviderInfo_CUDA] [ONNXRuntimeError] : 1 : FAIL : Failed to load library "
    "libonnxruntime_providers_cuda.so with error: libcublasLt.so.11: cannot open shared object "
    "file: No such file or directory",
    "torch": f'  File "{SITE}\\torch\\__init__.py", line 148, in <module>\n    raise err\n'
    "OSError: [WinError 126] The specified module could not be found. Error loading "
    f'"{SITE}\\torch\\lib\\fbgemm.dll" or one of its dependencies.',
    "symbol": "ImportError: /home/user/miniconda3/envs/llm/lib/python3.10/site-packages/"
    "flash_attn_2_cuda.cpython-310-x86_64-linux-gnu.so: undefined symbol: "
    "_ZN3c104cuda9SetDeviceEi",
    "two lines": "RuntimeError: \nThe detected CUDA version (12.1) mismatches the version that was "
    "used to compile\nPyTorch (11.7). Please make sure to use the same CUDA versions.",
    "numpy": "A module that was compiled using NumPy 1.x cannot be run in\nNumPy 2.1.3 as it may "
    "crash. To support both 1.x and 2.x",
    "gpu": "NVIDIA GeForce RTX 5090 with CUDA capability sm_120 is not compatible with the current "
    "PyTorch installation.",
    "attribute": "AttributeError: module 'faiss' has no attribute 'GpuIndexFlatL2'. Did you mean: "
    "'IndexFlatL2'?",
}


def each_line(change):
    return lambda text: "\n".join(map(change, text.split("\n")))


def cut_at(width, trim=False):
    pieces = re.compile(f".{{1,{width}}}").findall
    return each_line(lambda line: "\n".join(p.rstrip() if trim else p for p in pieces(line)))


def wrapped(width, **options):
    return each_line(lambda line: textwrap.fill(line, width, **options))


def through_rich(show):
    def form(text):
        from rich.console import Console

        console = Console(file=io.StringIO(), width=80, markup=False, legacy_windows=False)
        console.print(show(text))
        return console.file.getvalue()

    return pytest.param(form, marks=pytest.mark.host)


def panel(text):
    from rich.panel import Panel
    from rich.text import Text

    return Panel(Text(text), title="Error")


def notebook(text, **options):
    code = ["# RuntimeError: Found no NVIDIA driver on your system\n", "import it"]
    stream = {"output_type": "stream", "name": "stderr", "text": text.splitlines(True)}
    return json.dumps({"cells": [{"source": code, "outputs": [stream]}]}, **options)


FORMS = {
    **{f"cut at {width}": cut_at(width) for width in (80, 100, 120)},
    "cut and trimmed": cut_at(80, trim=True),
    **{f"words at {width}": wrapped(width) for width in (64, 72, 80, 100)},
    "whole words": wrapped(80, break_long_words=False, break_on_hyphens=False),
    "rich": through_rich(str),
    "panel": through_rich(panel),
    "smart quotes": lambda text: re.sub(r'"(.*?)"', r"“\1”", re.sub(r"'(.*?)'", r"‘\1’", text)),
    "entities": html.escape,
    "rank": each_line("[rank0]: ".__add__),
    "compose": each_line("app-1  | ".__add__),
    "quoted and wrapped": lambda text: each_line("> ".__add__)(wrapped(78)(text)),
    "json": lambda text: json.dumps({"level": "error", "message": text}),
    "json string": json.dumps,
    "repr": repr,
    "notebook": lambda text: notebook(text, indent=1),
    "compact notebook": notebook,
}


def answer(text):
    return [(f.code, f.summary, f.libraries) for f in cd.explain(text).findings]


@pytest.mark.portable
@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_any_form_gives_the_same_answer(world, form):
    assert {n: answer(form(t)) for n, t in TEXTS.items()} == {
        n: answer(t) for n, t in TEXTS.items()
    }
    assert all(answer(text)[0][0] != "not-recognised" for text in TEXTS.values())


def test_source_lines_that_did_not_run_are_no_messages(world):
    text = """\
    237 if not hasattr(torch._C, '_cuda_getDeviceCount'):
    238     raise AssertionError("Torch not compiled with CUDA enabled")
--> 247 torch._C._cuda_init()

RuntimeError: Found no NVIDIA driver on your system."""
    assert [code for code, *_ in answer(text)] == ["driver-missing"]


@pytest.mark.host
def test_a_real_rich_traceback(world):
    from rich.console import Console

    console = Console(file=io.StringIO(), width=80)
    try:
        unused = "Torch not compiled with CUDA enabled"
        raise FileNotFoundError(TEXTS["dgl"].partition(": ")[2] if unused else "")
    except OSError:
        console.print_exception()
    assert answer(console.file.getvalue()) == answer(TEXTS["dgl"])


@pytest.mark.parametrize(
    "noise", ["cp: cannot stat 'f{}': No such file", "module 'm' has no attribute 'a{}'"]
)
def test_a_flood_of_other_lines_hides_nothing(world, noise):
    flood = "".join(noise.format(number) + "\n" for number in range(6000))
    assert answer(flood + TEXTS["onnxruntime"]) == answer(TEXTS["onnxruntime"])
    assert answer(flood + TEXTS["attribute"]) == answer(TEXTS["attribute"])


def test_a_file_over_the_limit_is_refused_unread(world, monkeypatch):
    monkeypatch.setattr(limits, "TEXT_BYTES", 5 << 20)
    file = io.BytesIO(b"x\n" * (3 << 20))
    assert "longer than 5 MB" in answers.of_text(file).diagnosis.findings[0].summary
    assert file.tell() == 0


TRANSLATED = {
    "The specified module could not be found.": [
        "找不到指定的模块。",
        "指定されたモジュールが見つかりません。",
        "지정된 모듈을 찾을 수 없습니다.",
        "Das angegebene Modul wurde nicht gefunden.",
        "Le module spécifié est introuvable.",
        "No se puede encontrar el módulo especificado.",
        "Não foi possível encontrar o módulo especificado.",
        "Не найден указанный модуль.",
        "Belirtilen modül bulunamadı.",
        "Nie można odnaleźć określonego modułu.",
    ],
    "The specified procedure could not be found.": [
        "找不到指定的程序。",
        "指定されたプロシージャが見つかりません。",
        "지정된 프로시저를 찾을 수 없습니다.",
        "Die angegebene Prozedur wurde nicht gefunden.",
        "La procédure spécifiée est introuvable.",
        "No se encontró el proceso especificado.",
        "Não foi possível encontrar o procedimento especificado",
        "Не найдена указанная процедура.",
        "Impossibile trovare la procedura specificata.",
        "Belirtilen yordam bulunamadı.",
    ],
    "A dynamic link library (DLL) initialization routine failed.": [
        "动态链接库(DLL)初始化例程失败。",
        "DLL 초기화 루틴을 실행할 수 없습니다.",
        "Eine DLL-Initialisierungsroutine ist fehlgeschlagen.",
        "Произошел сбой в программе инициализации библиотеки динамической компоновки (DLL).",
    ],
    "%1 is not a valid Win32 application.": [
        "%1 不是有效的 Win32 应用程序。",
        "%1 n’est pas une application Win32 valide",
    ],
    "The paging file is too small for this operation to complete.": [
        "页面文件太小，无法完成操作。",
        "Die Auslagerungsdatei ist zu klein, um diesen Vorgang durchzuführen.",
        "Файл подкачки слишком мал для завершения операции.",
        "Il file di paging è troppo piccolo per essere completato.",
    ],
}


@pytest.mark.portable
def test_windows_says_the_same_in_any_language(world):
    def told(words):
        return tuple(answer(f"ImportError: DLL load failed while importing _speedups: {words}"))

    for english, translations in TRANSLATED.items():
        assert {words: told(words) for words in translations} == dict.fromkeys(
            translations, told(english)
        )
    assert len(set(map(told, TRANSLATED))) == len(TRANSLATED)
