"""Which column of a per-item table is the id, the label, the prediction and so on."""

import re
from collections.abc import Callable

from samestep import wording
from samestep.errors import SamestepError
from samestep.evals.aspects import words_of
from samestep.evals.options import Options
from samestep.evals.readers.sheet import Sheet
from samestep.notices import Guess

_CLASS = r"(?:_(?:label|class|answer|value|category|name|text|id|idx|index))*"
_PREDICTED = r"(?:y_?)?(?:pred|preds|predicted|predictions?)"
_CHANCE = r"(?:p|prob|probs|proba|probas|probability|probabilities|logits?)"
# For each role, patterns for a column's whole name, the likeliest first.
NAMES: dict[str, tuple[str, ...]] = {
    "id": (
        "id",
        r"(?:item|sample|example|instance|question|problem|task|custom|test|case|record|row)_?id",
        r"qid|uid|uuid|guid|(?:doc|query|prompt|utterance|utt|image|img)_?id",
        r"(?:image|img|audio|file)(?:_?(?:path|name|file))?|path",
        r"item|sample|example|key|idx|index|(?:item|sample|example)_(?:idx|index)",
    ),
    "label": (
        rf"(?:y_)?(?:true|gold|gt|ground_?truth|truth|actual|expected){_CLASS}|correct_answer",
        r"labels?(?:_(?:true|gold|id|name))?|targets?|y|y_test|references?(?:_answer)?|expected_output",
    ),
    "prediction": (
        rf"{_PREDICTED}{_CLASS}|y_?hat|(?:label|class)_{_PREDICTED}",
        r"(?:model|extracted|parsed|final)_answer",
        rf"{_PREDICTED}_(?!{_CHANCE}|score|conf|time|len)\w+|\w+_{_PREDICTED}",
    ),
    "probability": (
        rf"(?:(?:y|{_PREDICTED})_)?{_CHANCE}|(?:y|{_PREDICTED})_scores?",
        rf"{_CHANCE}_(?!value)\w+|\w+_{_CHANCE}",
    ),
    "confidence": (r"(?:\w+_)?(?:confidence|conf|max_prob)|confidence_\w+",),
    "text": (
        r"text|input|inputs|input_text|question|query|sentence\d?|premise|context|passage|problem"
        r"|instruction|review|document|article|content|source_text|src|choices|options",
    ),
    "prompt": (r"prompt|full_prompt|messages|prompt_hash",),
    "output": (r"(?:model_|raw_)?(?:output|response|completion|generation)|generated_text",),
    "image": (r"(?:image|img|file)(?:_?(?:path|name|file))?|path|id",),
    "status": (r"status|(?:finish|stop)_reason|error(?:_message)?|exception|refus\w+|truncated",),
    "cost": (
        r"(?:total_)?cost(?:_\w+)?|usd|price",
        r"(?:total_|n_|num_)?tokens",
        r"(?:completion|output)_tokens",
        r"latency(?:_\w+)?|seconds|duration(?:_\w+)?",
    ),
    "cluster": (
        r"cluster(?:_id)?|patient|speaker"
        r"|(?:group|patient|subject|user|passage|document|article|context|conversation|dialog(?:ue)?"
        r"|video|speaker|session|scene|study|story)_id",
    ),
    "repeat": (
        r"(?:repeat|rep|trial|attempt|rollout|epoch|run|sample|generation)(?:_(?:id|idx|index|no))?",
    ),
    "rater": (r"(?:\w+_)?(?:judge|rater|annotator|grader|human)\d*(?:_\w+)?",),
    "system": (r"(?:model|system|method|variant|experiment|arm)(?:_name|_id)?|run_name",),
}  # fmt: skip
SUMMARY_ROW = re.compile(
    r"(?:total|sum|mean|average|avg|overall|median|std|stdev):?", re.IGNORECASE
)
# The nameless first column that pandas writes.
ROW_INDEX = re.compile(r"column_1|unnamed_0|index_level_0")


class Roles:
    """Hands out a sheet's columns, each once, and keeps note of the guesses."""

    def __init__(self, sheet: Sheet, options: Options) -> None:
        self.sheet, self.options = sheet, options
        self.chosen: dict[str, list[str]] = {}
        self._words = {
            name: {words_of(name), words_of(name.rpartition(".")[2])} for name in sheet.names
        }
        self._moved: dict[str, list[str]] = {}
        self._used = {name for role in options.columns for name in self.told(role) or ()}

    def told(self, role: str) -> list[str] | None:
        """The columns that the user named for a role. None if they named none."""
        if role not in self.options.columns:
            return self._moved.get(role)
        wanted = self.options.columns[role]
        found = [name for name in map(self.sheet.find, wanted) if name]
        if wanted and not found:
            raise SamestepError(
                f"{self.sheet.path} has no column {' or '.join(map(repr, wanted))}. Its columns "
                f"are {wording.listing(self.sheet.names, 30)}. Where files name it differently, "
                f"give every name: --column {role}=A,B",
                "no-such-column",
            )
        return found

    def matching(self, *patterns: str, used_too: bool = False) -> list[str]:
        names = self.sheet.names if used_too else self.unused
        found = (
            name
            for pattern in map(re.compile, patterns)
            for name in names
            if any(map(pattern.fullmatch, self._words[name]))
        )
        return list(dict.fromkeys(found))

    def all(self, role: str, fits: Callable[[str], bool] = lambda name: True) -> list[str]:
        names = self.told(role)
        if names is None:
            names = [name for name in self.matching(*NAMES[role]) if fits(name)]
        return self.assign(role, names)

    def one(
        self, role: str, fits: Callable[[str], bool] = lambda name: True, *also: str
    ) -> str | None:
        """The best column for a role. `also` are further patterns, less likely than the usual."""
        names = self.told(role)
        if names is None:
            candidates = self.matching(*NAMES[role], *also, used_too=role == "image")
            names = [next(filter(fits, candidates), "")]
        return next(iter(self.assign(role, [name for name in names[:1] if name])), None)

    def assign(self, role: str, names: list[str]) -> list[str]:
        self._used.update(names)
        if names:
            self.chosen[role] = names
        return names

    def reassign(self, name: str, role: str) -> None:
        """Give a column another role, now that its values have been seen."""
        self.chosen = {old: names for old, names in self.chosen.items() if names != [name]}
        self._moved[role] = [name]

    @property
    def unused(self) -> list[str]:
        return [name for name in self.sheet.names if name not in self._used]

    def guesses(self) -> list[Guess]:
        guessed = [
            f"{role} = {wording.listing(names, 3)}"
            for role, names in self.chosen.items()
            if role not in self.options.columns
        ]
        return [Guess("Columns", "; ".join(guessed), "--column ROLE=NAME")] * bool(guessed)
