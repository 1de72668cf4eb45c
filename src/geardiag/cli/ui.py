"""`geardiag ui`."""

from typing import Annotated

import typer

from geardiag.settings.layout import project_root


def ui(port: Annotated[int, typer.Option(min=1, max=65535)] = 5000) -> None:
    """Start MLflow's UI on this machine only, and print links to the comparisons."""
    from geardiag.settings.params import current_params
    from geardiag.tracking.location import Location
    from geardiag.tracking.registry import Registry
    from geardiag.tracking.server import local_ui
    from geardiag.tracking.store import Store
    from geardiag.tracking.views import registry_link, view_links

    location, tracking = Location(project_root()), current_params().tracking
    store = Store(location)
    registry = Registry(store, tracking.model) if tracking.model else None
    links = view_links(store.experiment(tracking.experiment))
    links["Registry"] = registry_link(registry.name if registry and registry.versions() else None)
    if registry:
        registry.label_runs()  # An alias may have been moved in the UI.

    def print_links(address: str) -> None:
        print("\n".join(f"{title:16} {address}{link}" for title, link in links.items()), flush=True)

    if location.server:
        print_links(location.server_without_credentials)
        return
    with local_ui(location, port) as (address, server):
        print_links(address)
        print("Ctrl-C stops it.", flush=True)
        server.wait()
