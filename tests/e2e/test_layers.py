"""scripts/check-layers, on small made-up projects."""

import pytest

from support.exporter import PROJECT, run

SOUND = {
    "meson.build": "subdir('lib')\nsubdir('daemon')\n",
    "lib/meson.build": "subdir('low')\nsubdir('high')\n",
    "daemon/meson.build": "",
    "lib/low/a.h": "",
    "lib/low/b.h": '#include "lib/low/a.h"',
    "lib/high/c.h": '#include "lib/low/b.h"',
    "lib/high/deep/d.c": '#include "lib/high/c.h"',
    "daemon/e.h": '#include "lib/high/c.h"\n#include "daemon/generated.h"',
}


@pytest.mark.parametrize("file, header, fault", [
    ("lib/low/a.c", "lib/low/a.h", ""),
    ("lib/low/a.c", "lib/high/c.h", "lib/high comes after lib/low"),
    ("lib/low/a.c", "../high/c.h", "lib/high comes after lib/low"),
    ("lib/high/c.c", "daemon/e.h", "daemon comes after lib/high"),
    ("lib/low/a.c", "lib/low/b.h", "lib/low/a -> lib/low/b"),
    ("lib/new/f.c", "lib/low/a.h", "lib/new is not among the layers"),
])
def test_it_finds_includes_against_the_order(tmp_path, file, header, fault):
    for name, text in {**SOUND, file: f'#include "{header}"'}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    result = run(tmp_path, binary=PROJECT / "scripts/check-layers")
    assert result.returncode == bool(fault) and fault in result.stderr and result.stderr.count("\n") == bool(fault)
