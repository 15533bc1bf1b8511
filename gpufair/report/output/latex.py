"""Tables as LaTeX, for the booktabs package."""

import textwrap

from gpufair.analysis.text.table import Cell, Table

_MATH = {"Φ": r"\Phi", "ρ": r"\rho", "η": r"\eta", "²": "^2", "−": "-", "±": r"\pm", "×": r"\times", "≥": r"\geq"}
_MATH |= {"↓": r"\downarrow", "↑": r"\uparrow", "†": r"^\dagger", "‡": r"^\ddagger", "§": r"^\S"}
_ESCAPES = str.maketrans(
    {
        **{chr(code): " " for code in range(32)},
        **{mark: f"\\{mark}" for mark in "&%$#_{}"},
        # At the start of a row, brackets and stars would be read as part of the `\\` before them.
        **{mark: f"{{{mark}}}" for mark in "[]*"},
        **{mark: f"${command}$" for mark, command in _MATH.items()},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "–": "--",
        "\u00a0": "~",
    }
)


def as_latex(table: Table) -> str:
    """Return a tabular, after a comment that holds a caption for it."""
    alignment = "".join("r" if table.is_numeric(column) else "l" for column in table.columns)
    lines = [
        *(f"% {line}" for line in textwrap.wrap(table.caption.translate(_ESCAPES), 100)),
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        _row([Cell(table.heading(column)) for column in table.columns]),
        r"\midrule",
        *(_row(cells) for cells in table.rows()),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


def _row(cells: list[Cell]) -> str:
    texts = []
    for cell in cells:
        text = cell.text.translate(_ESCAPES)
        if cell.is_best:
            text = rf"\textbf{{{text}}}"
        if cell.interval:
            interval = cell.interval if cell.interval.startswith("±") else f"({cell.interval})"
            text += rf" {{\scriptsize {interval.translate(_ESCAPES)}}}"
        texts.append(text)
    return " & ".join(texts) + r" \\"
