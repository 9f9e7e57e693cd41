"""The commands and their flags. Each imports what it needs when it runs, to start quickly."""

import io
import json
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

import typer

from app.cli import tables
from app.cli.connection import Url, connect
from app.cli.consume.command import consume
from app.cli.examples import commands as example_commands
from app.cli.file_options import Options, with_file_flags
from app.cli.output import CommandError, check_output, console, note
from app.encoders import EncoderError
from app.errors import ServiceError
from app.garbage_collection import collect_seldom
from app.settings import PREFIX, Settings, drop_injected_port
from driftline import DriftlineError
from driftline.client import DEFAULT_URL

cli = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

_DEFAULTS = Settings.model_construct()

_FILE_HELP = (
    "CSV, TSV, Excel, Parquet, JSON Lines, fastText, svmlight, ARFF, VW, or a folder of mail. "
    "It may be packed, and - is standard input."
)

File = Annotated[Path, typer.Argument(help=_FILE_HELP)]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]
Shuffle = Annotated[
    bool | None,
    typer.Option(
        "--shuffle/--keep-order",
        help="The order of the rows. By default, only a file that is sorted by label is shuffled.",
    ),
]


def _setting(name: str, help: str, **bounds: Any) -> Any:
    return typer.Option(envvar=PREFIX + name.upper(), help=help, **bounds)


Port = Annotated[int, _setting("port", "The port to listen on.", min=0, max=65535)]


def _show_version(asked: bool) -> None:
    if asked:
        print(version("driftline"))
        raise typer.Exit


@cli.callback()
def driftline(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Named classifiers that keep learning while they serve."""


@cli.command()
def serve(
    host: Annotated[str, _setting("host", "The address to listen on.")] = _DEFAULTS.host,
    port: Port = _DEFAULTS.port,
    workers: Annotated[int, _setting("workers", "Processes.", min=1)] = _DEFAULTS.workers,
    store: Annotated[str, _setting("store", "sqlite:///FILE or redis://…")] = _DEFAULTS.store,
    wait_replicas: Annotated[
        int, _setting("wait_replicas", "The fewest Redis replicas to have each write.", min=0)
    ] = _DEFAULTS.wait_replicas,
    models: Annotated[
        Path | None, _setting("models", "A JSON file of models to create if they are missing.")
    ] = None,
    encoders: Annotated[
        str, _setting("encoders", "More encoders, as name=owner/model or name=./folder, by commas.")
    ] = "",
    memory_mb: Annotated[
        int, _setting("memory_mb", "What each worker spends on loaded models.", min=1)
    ] = _DEFAULTS.memory_mb,
    allow_keyless: Annotated[
        bool, _setting("allow_keyless", "Serve beyond this machine without API keys.")
    ] = False,
    allowed_hosts: Annotated[
        str, _setting("allowed_hosts", "Domain names that a server without keys answers to.")
    ] = "",
    log_requests: Annotated[bool, _setting("log_requests", "Log every request.")] = False,
) -> None:
    """Run the server. Its API keys are the variable DRIFTLINE_API_KEYS."""
    collect_seldom()
    from app.cli import server

    server.serve(
        Settings(
            host=host,
            port=port,
            workers=workers,
            store=store,
            wait_replicas=wait_replicas,
            models=models,
            encoders=encoders,
            memory_mb=memory_mb,
            allow_keyless=allow_keyless,
            allowed_hosts=allowed_hosts,
            log_requests=log_requests,
        )
    )


@cli.command()
def demo(
    port: Port = _DEFAULTS.port,
    quick: Annotated[
        bool, typer.Option("--quick", help="Stream at full speed, and stop at the end.")
    ] = False,
) -> None:
    """Watch four models follow a generated inbox whose owner's interests change."""
    from app.cli.demo import run

    run(port, quick=quick)


@cli.command()
@with_file_flags
def replay(
    file: File,
    options: Options,
    model: Annotated[str, typer.Option(help="The model that learns it. Created if missing.")],
    spec: Annotated[
        str | None,
        typer.Option(help="For a new model: a learner's kind, a spec in JSON, or a file with one."),
    ] = None,
    from_line: Annotated[
        int | None, typer.Option(min=1, help="Start here, and not where a replay was interrupted.")
    ] = None,
    shuffle: Shuffle = None,
    seed: Annotated[
        int | None, typer.Option(min=0, help="Of the shuffle: 0, or an interrupted replay's.")
    ] = None,
    url: Url = DEFAULT_URL,
) -> None:
    """Stream a labelled file through a running server: each row is scored, then learned."""
    from app.cli.replay.command import replay_file

    with connect(url) as client:
        replay_file(
            client,
            url,
            model,
            file,
            options,
            spec_flag=spec,
            from_line=from_line,
            shuffle=shuffle,
            seed=seed,
        )


@cli.command()
@with_file_flags
def predict(
    file: File,
    options: Options,
    model: Annotated[str, typer.Option(help="The model that answers.")],
    output: Annotated[
        Path | None, typer.Option(help="A file to write, in place of stdout.")
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Write JSON Lines, as for an --output named *.jsonl.")
    ] = False,
    url: Url = DEFAULT_URL,
) -> None:
    """Classify each row of a file, and write the predictions as CSV. Nothing is learned."""
    from app.cli.predict import predict_file

    with connect(url) as client:
        predict_file(client, model, file, options, output, as_json=as_json)


@cli.command()
@with_file_flags
def evaluate(
    options: Options,
    file: Annotated[Path | None, typer.Argument(help=_FILE_HELP)] = None,
    model: Annotated[
        str | None, typer.Option(help="A server's model, whose kept examples stand for the file.")
    ] = None,
    spec: Annotated[
        list[str] | None,
        typer.Option(
            help="A learner's kind, a spec in JSON, or a file with one. Repeatable. "
            "By default, auto and a few others that fit the rows."
        ),
    ] = None,
    grid: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=A,B", help="Values to try in every spec. Repeatable."),
    ] = None,
    delay: Annotated[int, typer.Option(min=0, help="Rows that come before a row's label.")] = 0,
    shuffle: Shuffle = None,
    passes: Annotated[int, typer.Option(min=1, help="Times that a model sees the file.")] = 1,
    runs: Annotated[int, typer.Option(min=1, help="Shuffled runs to average.")] = 1,
    seed: Annotated[int, typer.Option(min=0, help="Of the first run's shuffles.")] = 0,
    test: Annotated[Path | None, typer.Option(help="A file to score at the end.")] = None,
    report: Annotated[Path | None, typer.Option(help="An HTML file to write, with curves.")] = None,
    as_json: AsJson = False,
    url: Url = DEFAULT_URL,
) -> None:
    """Rank specs on a labelled file or on a model's examples, and say which to use."""
    from app.cli import evaluation

    if file and model is None:
        if file == test == Path("-"):
            raise CommandError("Standard input can be the file or --test, but not both.")
        source = evaluation.of_file(file, options)
    elif model is not None and not file:
        # The flags that a test file needs would not fit the examples.
        own = Options(unlearned=options.unlearned) if test else options
        source = evaluation.of_model(url, model, own)
    else:
        raise CommandError("Give either a file or --model, for the rows to evaluate on.")
    check_output("--report", report, file, test, *map(Path, spec or []))
    plan = evaluation.Plan(delay=delay, shuffle=shuffle, passes=passes, runs=runs, seed=seed)
    candidates = evaluation.candidates(spec or ["auto"], grid or [])
    comparison = evaluation.compare(
        candidates, plan, source, test, options, tries_alternatives=not (spec or grid)
    )
    evaluation.show(comparison, as_json=as_json)
    if report:
        evaluation.write_report(comparison, report)


@cli.command()
def models(url: Url = DEFAULT_URL, as_json: AsJson = False) -> None:
    """List the models."""
    with connect(url) as client:
        specs = client.list_models()
    _print({"models": specs}, tables.of_specs(specs), as_json)


@cli.command()
def stats(
    model: Annotated[str | None, typer.Argument(help="One model, in full.")] = None,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Show online accuracy, ‖w‖₀ and drift."""
    with connect(url) as client:
        if model is None:
            every = client.list_stats()
            _print({"models": every}, tables.of_all_stats(every), as_json)
        else:
            one = client.stats(model)
            _print(one, tables.of_figures(model, tables.figures(one)), as_json)
            if not as_json and one["positive_class"] is None:
                console.print(tables.of_classes(one))
            if not as_json and (confusions := tables.of_confusions(one)):
                console.print(confusions)


cli.command()(consume)
example_commands.add_to(cli)


def _print(data: object, table: object, as_json: bool) -> None:
    if as_json:
        print(json.dumps(data, indent=2))
    else:
        console.print(table)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every locale can print ‖w‖₀
    drop_injected_port()
    try:
        cli()
    except (CommandError, DriftlineError, EncoderError, ServiceError) as error:
        note(f"Error: {error}")
        if isinstance(error, DriftlineError) and error.code == "unreachable":
            note("Start a server with `driftline serve`, or give its address with --url.")
        elif isinstance(error, DriftlineError) and error.code == "unauthorized":
            note("This command takes its key from the variable DRIFTLINE_API_KEY.")
        sys.exit(1)
