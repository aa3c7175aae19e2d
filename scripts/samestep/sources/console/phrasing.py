"""Bring the many ways to phrase a line to one: fields of `name: number` between bars.

The text here has each number replaced by one private-use character, which `N` matches, so a rule
can move or drop a number and the rest are still known by their place in the line.
"""

import re

from samestep.sources.console.lines import CLOCK_MARK as CLOCK
from samestep.sources.console.words import SPLIT_OF

FIRST_NUMBER = 0xF0000
N = "[\U000f0000-\U000ffffd]"
# What joins a value to the running average after it.
AVERAGE = "\x02"

_PARTS = {
    "<n>": N,
    "<text>": f"[^|{N[1:]}",
    "<of>": rf"{N}(?: ?/ ?{N})?",
    "<counter>": r"(?:epoch|step|iter|iteration|batch)",
    "<(split)>": r"[(\[](<split>)[)\]]",
    "<split>": f"(?:{'|'.join(SPLIT_OF)})",
}


def pattern(text: str) -> re.Pattern[str]:
    for name, part in _PARTS.items():
        text = text.replace(name, part)
    return re.compile(text, re.IGNORECASE)


BAR = pattern(
    rf"(?:<n>% ?)?(?:\|[^|]{{0,300}}\| ?)?(?P<count><of>)(?:/\?|it)? \[{CLOCK}[^,\]]{{0,40}},"
    r"[^,\]]{0,40}[,\]]"
)
# A worker's number, as torchrun, srun, mpirun and people's own prints give it.
RANK = pattern(
    r"^ ?(<n>): |^\[<n>,(<n>)\]<std|[\[(](?:rank|default|gpu|worker)[ :=_]{0,2}(\d{1,6}|<n>)"
    r"(?:/<n>)?[\])]|^<text>{0,99}?\b(?:local_|global_)?(?:rank|gpu|worker|process)"
    r"[ :=_]{0,2}(\d{1,6}|<n>)(?:/<n>)?(?![\w%])"
    r"|(?<=<n>)[ |,]{1,3}rank[ :=]{1,2}(<n>)(?=[ |,:]{1,3}(?:loss|train|step|epoch|iter))"
)

_RULES = [
    (r"^.{0,99}?logging_writer\.py:<n>\] \[(<n>)\]", r"step \1 |"),
    # What loggers put first: a level, a file and line, a process.
    (r"^.{0,99}?(?-i:\b(?:INFO|DEBUG|WARNING|NOTICE)\b)(?::[\w.]{1,80}:(?! ))?", "|"),
    (r"(?-i:^[IW]\d{4} ).{0,99}?\]|[\w./-]{1,99}\.py(?::\w{0,40}:?<n>?)?|\bpid[ =:]<n>", "|"),
    (r"(?<!\S)[\w.]{1,99}:[\w<>]{1,99}:<n> - ", "|"),
    (r"""["`]|(?<!\w)'|'(?!s )""", ""),
    (r"\b(?:tensor|array|np\.\w{1,9})\(\[?(<n>)\]?(?:, ?[a-z][^()]{0,99})?\)", r"\1"),
    # The files of build-nanogpt and llm.c, and the lines of XGBoost and LightGBM.
    (r"^(<n>)[ \t]([a-z][\w/.@-]{0,60})[ \t](<n>) ?$", r"line_number \1 | \2: \3"),
    (r"^s:(<n>) ", r"step \1 | "),
    (r"^\[(<n>)\]\t", r"iteration \1 | "),
    # Megatron and GPT-NeoX.
    (r"\bvalidation (?:loss|results) at (iteration <n>) on test set", r"test \1"),
    (r"\bvalidation (?:loss|results) at (iteration <n>)(?: on validation set)?", r"validation \1"),
    (r"(?<=loss) value:", ":"),
    # `loss 0.5 (train) 0.6 (val)`; a lone `(val)` that ends the line; `loss 0.5 (val), ...`.
    (r"(<n>%?) ?<(split)>[ ,/]{1,3}(<n>%?) ?<(split)>", r": \2 \1, \4 \3"),
    (r"^((?:(?!<(split)>).)*+)(?:(?<=<n>)|(?<=<n>[ %])|(?<=<n>% ))<(split)> ?$", r"\3 | \1"),
    (r"[:= ]{1,3}(<n>%?) ?<(split)>", r" (\2): \1 |"),
    # `Epoch(val) [3]`, `Epoch: [3/10]`, and timm's `Train: 3 [ 50/1251`.
    (r"\b(<counter>) ?\((<split>)\)", r"\2 \1"),
    (r"\b(<counter>)[ :]{0,3}[\[(] ?(<of>) ?[\])]", r"\1 \2 |"),
    (r"\[(<n>/<n>)\] ?\[(<n>/<n>)\]", r"epoch \1 | batch \2 |"),
    (r"\b(train): (<n>) \[(?= ?<n>/)", r"\1 epoch \2 ["),
    (r"\b(<counter>[ :]{1,2}<n>) (?:out )?of (<n>)", r"\1/\2"),
    # `Loss after epoch 3: 0.5`
    (
        r"\b([a-z][\w ]{0,40}?) (?:at|after|for|in|on) (<counter> <of>)(?: ?[:=]| is:?) ?(<n>)",
        r"\2 | \1: \3",
    ),
    (r"^(.*?)\b(?:split|mode|phase|stage) ?[=:] ?(<split>)\b", r"\2 | \1"),
    (r"(?<=[:=]) ?(?:n/?a|none|null|true|false|-+)(?![\w/])(?! ?<n>)", " |"),
    (r"(?<![\w./-])([\w./-]{1,60})=([^\s,|(\[{\U000f0000-\U000ffffd]{1,200})", r"|\1 \2|"),
    (r"(<n>%?) ?\( ?(<n>)%?\)", rf"\1{AVERAGE}\2"),
    (r"(?<=[:=]) ?\[(<n>)\]", r" \1"),
    # A sum counts by its result; a product, a range or a change is no single value.
    (r"<n>(?: [+*x×] <n>){1,9} ?= ?(<n>)", r"\1"),
    (r"<n>(?: ?[+*x×] ?<n>){1,9}|<n>-\d+", "|"),
    (r" ?(?:±|\+/?-) ?<n>", ""),
    (r"<n>%? ?(?:-+>|→) ?<n>", "|"),
]
_REWRITES = [(pattern(rule), replacement) for rule, replacement in _RULES]
# Brackets around words alone, as in `time (ms): 12`, are part of a name.
_BETWEEN_FIELDS = pattern(
    rf"(?P<kept>\([a-z%/ ]{{1,20}}\)(?= ?[:=]| <n>))|[|,;\t{{}}\[\]()*│┃{CLOCK}]"
    r"|(?<!\S)-+>?(?!\S)|={2,}>?|\.{3,}|-{2,}|>"
)


def fields(text: str) -> list[str]:
    for rule, replacement in _REWRITES:
        text = rule.sub(replacement, text)
    text = _BETWEEN_FIELDS.sub(lambda found: found["kept"] or "|", text)
    return [field.strip() for field in text.split("|") if field.strip()]
