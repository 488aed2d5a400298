"""Tab completion. Hydra finds the choices, but its own hook knows only scripts, not `python -m`."""

import re
import shlex

from qtl.sweep.composer import Composer
from qtl.sweep.overrides import is_for_hydra, key_of

# Hydra reads COMP_LINE. Other uses of `python` fall back on the names of files.
BASH_HOOK = """\
_qtl_run() {
    [[ ${COMP_WORDS[1]} == -m && ${COMP_WORDS[2]} == qtl.run ]] || return 0
    local line=${COMP_LINE:0:COMP_POINT}
    COMPREPLY=($(COMP_LINE=$line "${COMP_WORDS[0]}" -m qtl.run -sc query=bash 2>/dev/null))
    [[ ${line##* } == *=* && $COMP_WORDBREAKS == *=* ]] && COMPREPLY=("${COMPREPLY[@]#*=}")
    return 0
}
complete -o nospace -o default -F _qtl_run python python3"""
HOOKS = {"install=bash": BASH_HOOK, "uninstall=bash": "complete -r python python3"}


def split_line(line: str) -> tuple[list[str], list[str]]:
    """The overrides on a typed line, the last one unfinished, and its `--config-dir`."""
    line = re.sub(r"^\s*\S+(\s+(-m\s+qtl\.run|\S+\.py))?", "", line)
    found = re.search(r"\s(?:--config-dir|-cd)[\s=]+\S+(?=\s)", line)
    *finished, last = re.split(r"\s+", line.replace(found[0], "") if found else line)
    return [*(w for w in finished if "=" in w), last], shlex.split(found[0]) if found else []


def quantizers_for(word: str, composer: Composer) -> list[str]:
    """For `quant_for.W=`, which Hydra does not know as a choice."""
    key = re.match(r"quant_for\.\w+=", word)
    offers = [key[0] + option for option in composer.options("quant")] if key else []
    return [offer for offer in offers if offer.startswith(word)]


def line_for_hydra(words: list[str], composer: Composer) -> str:
    """With one option of each swept group, and with the fields that no option file has."""
    *finished, last = words
    chosen = composer.chosen([axis[0] for axis in composer.grammar.axes(finished, True) if axis])
    if "." in key_of(last):  # only then, since the classes take seconds to import
        chosen = composer.spelled_out([o for o in chosen if not is_for_hydra(o)])
    return " ".join(["qtl.run", *composer.for_hydra(chosen), last])
