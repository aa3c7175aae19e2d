"""What a whole row says of its run: its names, ticks and settings, and the rows above it."""

from collections.abc import Mapping

from samestep.paper.checking.captions import axis_headed
from samestep.paper.checking.metric_labels import metric_fits
from samestep.paper.checking.run_labels import Fit, RunNames, has_setting
from samestep.paper.checking.subjects import Subject
from samestep.paper.checking.words import Words, shared, words
from samestep.paper.reading.layout import Entry, Line
from samestep.paper.reading.numbers import read_numbers


class RowReader:
    def __init__(self, names: RunNames, caption: str) -> None:
        self._names, self._caption = names, words(caption)
        self._known: dict[object, list[Fit]] = {}

    def describes_run(self, entry: Entry) -> bool:
        """Whether a number is a setting or a position, such as a learning rate, and no result."""
        heading = "".join(entry.heading[-1:])
        if axis_headed(heading):
            return True
        if not self._setting(heading, entry.cell.text):
            return False
        return all(fit.loose for fit in metric_fits((heading,), self._names.subjects[0], ""))

    def fits(self, phrases: Mapping[str, Words], line: Line) -> list[list[Fit]]:
        """The best fits of the labels as they stand, and as an addition to the rows above."""
        numbers = [
            (one.heading[-1], one.cell.text) for one in line.entries if self.describes_run(one)
        ]
        settings: dict[str, bool | str] = {
            key: text
            for head, text in (*line.labels, *numbers)
            if (key := self._setting(head, text))
        }
        positions = [text for head, text in line.labels if axis_headed(head)]
        skipped = [*settings.values(), *positions]
        said = tuple(word for text, own in phrases.items() if text not in skipped for word in own)
        around = [line.section, *line.parents[:1], *phrases, *(text for _, text in numbers)]
        crossed: list[Words] = []
        for heading, on in line.switches:
            if key := self._names.setting_headed(heading):
                settings[key] = on
            elif on:
                said += words(heading)
            else:
                around.append(f"no {heading}")
                crossed.append(words(heading))
        if line.switches and not said and not any(settings.values()):
            said = ("baseline",)
        among = tuple(
            subject
            for subject in self._names.subjects
            if all(has_setting(subject, key, _stated(value)) for key, value in settings.items())
            and not any(off and shared(off, words(subject.name))[0] == set(off) for off in crossed)
        )
        context = tuple(word for text in around for word in words(text))
        built_on = tuple(word for parent in line.parents[1:] for word in words(parent))
        settled = bool(settings) and len(among) == 1
        labels = dict.fromkeys((said, (*built_on, *said)))
        return [self._best(label, context, among, settled) for label in labels]

    def _best(
        self, said: Words, context: Words, among: tuple[Subject, ...], settled: bool
    ) -> list[Fit]:
        memo = said, context, among, settled
        if memo not in self._known:
            fits = self._names.fits(said, context, among, settled)
            if len(fits) > 1 or any(fit.unsaid for fit in fits):
                fits = self._names.fits(said, (*context, *self._caption), among, settled)
            self._known[memo] = fits
        return self._known[memo]

    def _setting(self, heading: str, text: str) -> str | None:
        """The config key of a column, if some run has this value for it."""
        key = self._names.setting_headed(heading)
        if key is None or not (len(words(text)) == 1 or read_numbers(text)):
            return None
        held = any(has_setting(one, key, _stated(text)) for one in self._names.subjects)
        return key if held else None


def _stated(value: bool | str) -> bool | float | str:
    written = read_numbers(value) if isinstance(value, str) else None
    return written.value.value if written and written.value else value
