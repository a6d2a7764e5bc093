"""`ndport schema`."""

import json

import click


@click.command()
def schema() -> None:
    """Print the manifest's JSON Schema, for editors."""
    from ndport.translator.manifest.schema import manifest_schema

    print(json.dumps(manifest_schema(), indent=2))
