"""The guide to mirroring gives the output that it shows, against a real PostgreSQL."""

from postgres import running_postgres
from transcripts import check_page


def test_each_command_gives_the_output_shown(lakefold):
    with running_postgres() as server:
        environment = server.environment | {"PGDATABASE": "shop"}
        environment["PATH"] = f"{server.programs}:{environment['PATH']}"
        check_page("guides/mirror-a-database.md", lakefold, environment)
