"""The `why` command explains what happened to one URL."""

from typing import Annotated

import typer

import spinrag
from spinrag.cli.output import Styled, echo, echo_json
from spinrag.cli.shared_options import CollectionOption, JsonOption
from spinrag.model.text import count

CHAIN_ENDS = 10  # steps shown at each end of a long chain


def why(
    url: Annotated[str, typer.Argument(help="Any URL, crawled or not.")],
    json: JsonOption = False,
    collection: CollectionOption = None,
) -> None:
    """Say what became of a URL, by which rule, and how it was found.

    Examples:
      spinrag why https://example.org/docs/missing.html
    """
    explanation = spinrag.Collection(collection).why(url)
    if json:
        echo_json(explanation)
        return
    echo(Styled(explanation.url, "link"))
    label = (
        f"{explanation.state} ({explanation.reason})"
        if explanation.state and explanation.reason
        else explanation.state
    )
    echo(Styled(label or "unknown", "bold"), f": {explanation.meaning}")
    for name, text in (("evidence", explanation.detail), ("to change that", explanation.remedy)):
        if text:
            echo(Styled(f"  {name}: ", "dim"), text)
    if explanation.related_url and explanation.related_url != explanation.detail:
        echo(Styled("  see also: ", "dim"), explanation.related_url)
    if explanation.relevance is not None:
        echo(Styled("  relevance: ", "dim"), f"{explanation.relevance:.2f}")
    if explanation.chain:
        echo()
    hidden = range(CHAIN_ENDS, len(explanation.chain) - CHAIN_ENDS)
    for number, step in enumerate(explanation.chain):
        if number not in hidden:
            echo(Styled(f"{step.via:>10}  ", "dim"), step.url, f'  "{step.text}"' * bool(step.text))
            if step.note:
                echo(Styled(f"{'':12}{step.note}", "dim"))
        elif number == hidden.start:
            echo(Styled(f"{'':12}{count(len(hidden), 'more step')}; --json has them all", "dim"))
