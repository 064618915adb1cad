"""Arguments that several commands share."""

import json
from pathlib import Path
from typing import Annotated

import typer


def _presets(incomplete: str) -> list[str]:
    """With none to offer, the shell completes file names."""
    from search_spaces.loading import preset_names

    return [name for name in preset_names() if name.startswith(incomplete)]


SpecArgument = Annotated[
    str,
    typer.Argument(
        metavar="SPEC",
        help="A YAML file, a preset such as demo, or a dataset folder.",
        autocompletion=_presets,
    ),
]
Data = Annotated[Path | None, typer.Option(metavar="DIR", help="The dataset, in place of the spec's path.")]
Out = Annotated[str | None, typer.Option(metavar="DIR", help="The sweep folder.", show_default="runs/NAME")]
Address = Annotated[
    str | None, typer.Option(metavar="ADDR", help="A running Ray cluster to use, in place of this machine.")
]
Wandb = Annotated[
    str | None, typer.Option(metavar="ENTITY/PROJECT", help="Mirror the sweep to this W&B project.")
]
Overrides = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="Change one setting, as in training.steps=500. Repeatable."
    ),
]
Foreground = Annotated[
    list[str] | None,
    typer.Option(metavar="CLASS", help="A value, colour or class name to segment, or all. Repeatable."),
]


def all_overrides(overrides: Overrides, foreground: Foreground) -> list[str]:
    chosen = [f"dataset.foreground={json.dumps(foreground, ensure_ascii=False)}"] if foreground else []
    return [*(overrides or ()), *chosen]
