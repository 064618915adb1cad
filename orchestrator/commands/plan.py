import orchestrator
from orchestrator.commands.options import Data, Foreground, Overrides, SpecArgument, all_overrides


def plan(
    spec: SpecArgument, data: Data = None, foreground: Foreground = None, overrides: Overrides = None
) -> None:
    """Show a spec's cells, shared stages and resource shares. Trains nothing."""
    print(orchestrator.plan(spec, data, all_overrides(overrides, foreground)))
