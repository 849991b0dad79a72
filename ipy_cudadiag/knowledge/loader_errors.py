"""What each error of Windows's and glibc's loaders means."""

from __future__ import annotations

from ..loaders.request import LoadError

_NOT_FOUND, _SYMBOL, _BAD_FILE = LoadError("not-found"), LoadError("symbol"), LoadError("bad-file")
NO_ASSEMBLY = 14001

WINDOWS = {
    126: _NOT_FOUND,
    2: _NOT_FOUND,
    3: _NOT_FOUND,
    NO_ASSEMBLY: _NOT_FOUND,
    127: _SYMBOL,
    182: _SYMBOL,
    193: _BAD_FILE,
    216: _BAD_FILE,
    191: _BAD_FILE,
    11: _BAD_FILE,
    1114: LoadError("init"),
    998: LoadError("init"),
    87: LoadError("blocked", "bad-call"),
    5: LoadError("blocked", "access"),
    32: LoadError("blocked", "locked"),
    206: LoadError("blocked", "long-path"),
    8: LoadError("blocked", "memory"),
    1455: LoadError("blocked", "memory"),
    225: LoadError("blocked", "antivirus"),
    226: LoadError("blocked", "antivirus"),
    577: LoadError("blocked", "policy"),
    1260: LoadError("blocked", "policy"),
    4551: LoadError("blocked", "policy"),
}
# Patterns for what glibc says after "FILE: ". Python leaves these messages in English.
LINUX = {
    "cannot open shared object file": _NOT_FOUND,
    "cannot read file data": _BAD_FILE,
    "cannot dynamically load": _BAD_FILE,
    "cannot enable executable stack": LoadError("blocked", "executable-stack"),
    "cannot allocate memory in static TLS block": LoadError("blocked", "static-tls"),
    "undefined symbol": _SYMBOL,
    r"version [`'‘][^\s']+['’] not found": _SYMBOL,
    r"symbol \S+ version \S+ not defined": _SYMBOL,
    "wrong ELF class": _BAD_FILE,
    "invalid ELF header": _BAD_FILE,
    "ELF (?:file|load command)": _BAD_FILE,
    "only ET_DYN": _BAD_FILE,
    "object file has no": _BAD_FILE,
    "file too short": _BAD_FILE,
    "failed to map segment": LoadError("blocked", "no-mapping"),
}

# Python often prints Windows's message without its number, and in the user's language. Each
# pattern holds the words that tell one message from the others; the first that matches counts.
WINDOWS_WORDS = {
    193: r"Win32",
    182: r"%1",
    1114: r"DLL|(?i:dynamic.link library)",
    1455: r"paging file|页面文件|分頁檔|ページング|페이징|Auslagerungsdatei|pagina[tcçz]|di paging"
    r"|подкачки|[Dd]isk belleği|stronicowania|wisselbestand|fichier d.échange",
    4551: r"Application Control|Device Guard|应用程序控制策略|アプリケーション制御|애플리케이션 "
    r"제어"
    r"|Anwendungssteuerung|contrôle d.application|[Cc]ontrol de aplicaciones|Controle de Aplicativo"
    r"|управления приложениями",
    5: r"Access is denied|拒绝访问|存取被拒|アクセスが拒否|액세스가 거부|Zugriff verweigert|Accès "
    r"refusé"
    r"|Acceso denegado|Acesso negado|Отказано в доступе|Accesso negato|Erişim engellendi",
    87: r"[Pp]ar[aáâ]m[eè]t[er]|参数错误|參數錯誤|パラメーター|매개 변수|Параметр",
    206: r"too long|太长|太長|長すぎ|너무 깁니다|zu lang|trop long|demasiado larg|muito grande"
    r"|слишком "
    r"больш",
    998: r"Invalid access to memory|内存位置访问无效",
    14001: r"[Ss]ide-by-[Ss]ide|并行配置",
    127: r"(?i:pro[cz][eé]d[ui]|proceso|процедур|yordam|thủ tục)|指定的程序|プロシージャ|프로시저",
    126: r"(?i:m[oó]d[uü][lł]|модул|mô-đun)|模块|模組|モジュール|모듈",
}
