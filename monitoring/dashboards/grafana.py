"""The few parts of Grafana's dashboard model that generate.py needs."""

from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]

DATASOURCE = {"type": "prometheus", "uid": "${datasource}"}
GRID_WIDTH = 24
ON_TIME_CHANGE = 2
NATURAL_ORDER = 7


@dataclass
class Panel:
    width: int
    height: int
    model: Json


@dataclass
class Column:
    """Of a table. `source` is a label, or the letter of the query whose value it shows."""

    source: str
    title: str
    unit: str = ""
    words: dict[int, tuple[str, str]] = field(default_factory=dict)  # A value's text and colour.
    link: str = ""

    def fields(self) -> list[str]:
        # Grafana leaves the letter out when a single query answers.
        return [f"Value #{self.source}", *["Value"] * (self.source == "A")] if self.source.isupper() else [self.source]

    def override(self) -> Json:
        properties: Json = {}
        if self.unit:
            properties["unit"] = self.unit
        if self.words:
            properties["mappings"] = mappings(self.words)
            properties["custom.cellOptions"] = {"type": "color-text"}
        if self.link:
            properties["links"] = [{"title": "Show this node", "url": self.link}]
        return {"matcher": {"id": "byName", "options": self.title},
                "properties": [{"id": key, "value": value} for key, value in properties.items()]}


def mappings(words: dict[int, tuple[str, str]]) -> list[Json]:
    options = {str(value): {"text": text, "color": colour} for value, (text, colour) in words.items()}
    return [{"type": "value", "options": options}]


def panel(kind: str, title: str, description: str, targets: list[Json], defaults: Json, **rest: Any) -> Json:
    lettered = [{"refId": chr(ord("A") + place), "datasource": DATASOURCE, **target}
                for place, target in enumerate(targets)]
    return {"type": kind, "title": title, "description": description, "datasource": DATASOURCE, "targets": lettered,
            "fieldConfig": {"defaults": defaults, "overrides": rest.pop("overrides", [])}, **rest}


def row(title: str) -> Panel:
    return Panel(GRID_WIDTH, 1, {"type": "row", "title": title, "collapsed": False, "panels": []})


def stat(title: str, description: str, query: str, unit: str = "short", alarm: str = "",
         words: dict[int, tuple[str, str]] | None = None) -> Panel:
    """One number, which takes the colour `alarm` from 1 upwards."""
    steps = [{"value": None, "color": "text"}, *([{"value": 1, "color": alarm}] if alarm else [])]
    defaults = {"unit": unit, "thresholds": {"mode": "absolute", "steps": steps},
                "mappings": mappings(words) if words else []}
    options = {"colorMode": "value", "graphMode": "none", "reduceOptions": {"calcs": ["lastNotNull"]}}
    return Panel(4, 4, panel("stat", title, description, [{"expr": query, "instant": True}], defaults, options=options))


def graph(title: str, description: str, unit: str, queries: dict[str, str], width: int = 12, link: str = "") -> Panel:
    """`queries` are keyed by their legends."""
    targets = [{"expr": query, "legendFormat": legend} for legend, query in queries.items()]
    defaults = {"unit": unit, "min": 0, "color": {"mode": "palette-classic"},
                "custom": {"fillOpacity": 8, "showPoints": "never"},
                "links": [{"title": "Show this node", "url": link}] if link else []}
    options = {"legend": {"showLegend": True, "displayMode": "list", "placement": "bottom", "calcs": []},
               "tooltip": {"mode": "multi", "sort": "desc"}}
    return Panel(width, 8, panel("timeseries", title, description, targets, defaults, options=options))


def table(title: str, description: str, queries: list[str], columns: list[Column], width: int = 12,
          descending: str = "", empty: str = "None") -> Panel:
    """Rows of different queries are joined on the labels that they share. The first must always answer."""
    targets = [{"expr": query, "instant": True, "format": "table"} for query in queries]
    titles = {name: column.title for column in columns for name in column.fields()}
    transformations = [
        {"id": "merge", "options": {}},
        {"id": "filterFieldsByName", "options": {"include": {"names": list(titles)}}},
        {"id": "organize", "options": {"renameByName": titles,
                                       "indexByName": {name: place for place, name in enumerate(titles)}}},
    ]
    options = {"showHeader": True, "sortBy": [{"displayName": descending, "desc": True}] if descending else []}
    overrides = [override for column in columns if (override := column.override())["properties"]]
    defaults = {"unit": "none", "noValue": empty, "color": {"mode": "fixed", "fixedColor": "text"},
                "custom": {"filterable": True}}
    return Panel(width, 9, panel("table", title, description, targets, defaults, options=options,
                                 overrides=overrides, transformations=transformations))


def variable(name: str, query: str, many: bool = True) -> Json:
    return {"type": "query", "name": name, "label": name.capitalize(), "datasource": DATASOURCE, "query": query,
            "refresh": ON_TIME_CHANGE, "sort": NATURAL_ORDER, "multi": many, "includeAll": many, "allValue": ".+"}


def lay_out(panels: list[Panel]) -> list[Json]:
    """From left to right, and then downwards."""
    placed: list[Json] = []
    x = y = bottom = 0
    for item in panels:
        if x + item.width > GRID_WIDTH:
            x, y = 0, bottom
        position = {"x": x, "y": y, "w": item.width, "h": item.height}
        placed.append({"id": len(placed) + 1, **item.model, "gridPos": position})
        x, bottom = x + item.width, max(bottom, y + item.height)
    return placed


def dashboard(name: str, description: str, variables: list[Json], panels: list[Panel]) -> Json:
    source = {"type": "datasource", "name": "datasource", "label": "Data source", "query": "prometheus"}
    siblings = {"type": "dashboards", "title": "RDMA", "tags": ["hca_exporter"], "keepTime": True, "includeVars": False,
                "asDropdown": False, "targetBlank": False, "icon": "dashboard", "tooltip": ""}
    return {"uid": f"hca-{name}", "title": f"RDMA / {name.capitalize()}", "description": description,
            "tags": ["hca_exporter"], "editable": False, "schemaVersion": 39, "graphTooltip": 1, "refresh": "1m",
            "time": {"from": "now-3h", "to": "now"}, "links": [siblings],
            "templating": {"list": [source, *variables]}, "panels": lay_out(panels)}
