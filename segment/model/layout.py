"""How a model's JSON is laid out as text."""

import json
from typing import Any


def laid_out(data: dict[str, Any]) -> str:
    """One line for each key, and one for each class, because people edit those by hand."""
    lines = []
    for key, value in data.items():
        if key == "classes":
            entries = ",\n".join(f"    {_one_line(entry)}" for entry in value)
            lines.append(f'  "classes": [\n{entries}\n  ]')
        else:
            lines.append(f'  "{key}": {_one_line(value)}')
    return "{\n" + ",\n".join(lines) + "\n}\n"


def _one_line(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False)
