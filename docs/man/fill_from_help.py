#!/usr/bin/env python3
"""Prints a man page with its line .HELP replaced by the program's own --help. RHEL 8 runs this with Python 3.6."""

import re
import subprocess
import sys
from typing import Iterator

# A heading, or a term and its text, which starts on the next line if the term is long.
ENTRY = re.compile(r"^(?P<heading>\S.*):$|^  (?P<term>\S+(?: [A-Z\[]\S*(?=  |\n))?)\s+(?P<text>.+)$", re.MULTILINE)


def escape(text: str) -> str:
    return text.replace("\\", r"\e").replace("-", r"\-")


def to_roff(help_text: str) -> Iterator[str]:
    for entry in ENTRY.finditer(help_text):
        if entry["heading"]:
            yield f".SS {escape(entry['heading'])}"
        else:
            name, joint, value = re.split(r"([= ])", entry["term"] + " ", maxsplit=1)
            argument = rf"{joint}\fI{escape(value.strip())}\fR" if value else ""
            yield f".TP\n\\fB{escape(name)}\\fR{argument}\n\\&{escape(entry['text'])}"


def main(template: str, program: str) -> None:
    help_text = subprocess.check_output([program, "--help"], universal_newlines=True)
    with open(template) as page:
        sys.stdout.write(page.read().replace("\n.HELP\n", "\n" + "\n".join(to_roff(help_text)) + "\n"))


if __name__ == "__main__":
    main(*sys.argv[1:])
