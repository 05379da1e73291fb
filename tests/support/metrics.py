"""A strict reader of the Prometheus text format."""

import re

SAMPLE = re.compile(r"([a-zA-Z_][a-zA-Z0-9_]*)(?:\{(.+)\})? (\S+)")
LABEL = re.compile(r'([a-z_][a-z0-9_]*)="((?:[^"\\]|\\["\\n])*)"(?:,|$)')


def parse_labels(text):
    labels, place = {}, 0
    while place < len(text):
        match = LABEL.match(text, place)
        assert match and match[1] not in labels, f"bad labels: {text}"
        labels[match[1]] = re.sub(r"\\(.)", lambda escape: escape[1].replace("n", "\n"), match[2])
        place = match.end()
    return labels


def parse_number(text):
    return int(text) if text.isdigit() else float(text)


class Metrics:
    """Label values in queries may be numbers. A family is parsed when first asked for, since the lab is slow."""

    def __init__(self, text):
        self.text = text
        self.types, self._lines, self._series = {}, {}, {}
        lines = None
        for line in text.split("\n")[:-1]:
            if line.startswith("# TYPE "):
                name, kind = line[7:].split(" ")
                assert name not in self.types, f"{name} appears twice"
                self.types[name] = kind
                lines = self._lines[name] = []
            elif not line.startswith("#"):
                lines.append(line)

    def _parse(self, name):
        series, seen = [], set()
        for line in self._lines.get(name, []):
            match = SAMPLE.fullmatch(line)
            assert match and match[1] == name, f"bad line: {line}"
            assert match[2] not in seen, f"duplicate series: {line}"
            seen.add(match[2])
            series.append((parse_labels(match[2] or ""), parse_number(match[3])))
        return series

    def series(self, name, /, **labels):
        """Each (labels, value) of a family that has these labels."""
        if name not in self._series:
            self._series[name] = self._parse(name)
        return [
            (own, value)
            for own, value in self._series[name]
            if all(own.get(key) == (None if wanted is None else str(wanted)) for key, wanted in labels.items())
        ]

    def get(self, name, /, **labels):
        """The value of the one series that matches, or None."""
        found = self.series(name, **labels)
        assert len(found) <= 1, f"{name}{labels} matches {found}"
        return found[0][1] if found else None

    def labels(self, name, /, **labels):
        """The labels of the one series that matches."""
        found = self.series(name, **labels)
        assert len(found) == 1, f"{name}{labels} matches {found}"
        return found[0][0]

    def by(self, label, name, /, **labels):
        """A family's values, by one label."""
        return {own[label]: value for own, value in self.series(name, **labels)}

    def samples(self, prefix=""):
        """Every sample, keyed by name and sorted labels."""
        return {
            (name, tuple(sorted(labels.items()))): value
            for name in self.types
            if name.startswith(prefix)
            for labels, value in self.series(name)
        }
