"""`tokinspect environments`."""

from typing import Annotated

import typer


def environments(clear: Annotated[bool, typer.Option("--clear", help="Delete them all.")] = False) -> None:
    """List the other releases of libraries that are installed, with their disk use."""
    from inspector.model.text import count, megabytes
    from inspector.runtime.environments import clear_environments, environment_sizes
    from inspector.sources.cache import cache_folder

    sizes = environment_sizes()
    total = f"{count(len(sizes), 'environment')} ({megabytes(sum(sizes.values()))}) in {cache_folder('environments')}"
    if clear:
        clear_environments()
        print(f"Deleted {total}. Each is installed again when it is needed.")
        return
    for name, size in sizes.items():
        print(f"{megabytes(size):>9}  {name}")
    print(f"{total}." + (" To delete them, add --clear." if sizes else ""))
