"""MkDocs hooks that write the reference of the commands and of the methods' parameters from the program itself."""

import re
import subprocess
import sys

from gpufair.methods import METHODS


def commands() -> str:
    typer_docs = [sys.executable, "-m", "typer", "gpufair.cli.app", "utils", "docs", "--name", "gpufair"]
    text = subprocess.run(typer_docs, capture_output=True, encoding="utf-8", check=True).stdout
    # The page has its own title, so the text starts at the first command.
    return text[text.index("\n## ") :]


def parameters() -> str:
    lines = ["| Method | Parameter | Default | Meaning |", "|---|---|---|---|"]
    for name, method in sorted(METHODS.all().items()):
        for parameter in method.parameters:
            default = "" if parameter.default is None else parameter.default
            lines.append(f"| `{name}` | `{parameter.name}` | {default} | {parameter.meaning} |")
    return "\n".join(lines)


def on_page_markdown(markdown: str, **_: object) -> str:
    writers = {"commands": commands, "parameters": parameters}
    return re.sub(r"^<!-- generated: (\w+) -->$", lambda marker: writers[marker[1]](), markdown, flags=re.MULTILINE)
