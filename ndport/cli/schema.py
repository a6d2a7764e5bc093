"""`ndport schema`."""

import click


@click.command()
def schema() -> None:
    """Print the manifest's JSON Schema, for editors."""
    import json

    from ndport.translator.manifest.schema import manifest_schema

    print(json.dumps(manifest_schema(), indent=2))
