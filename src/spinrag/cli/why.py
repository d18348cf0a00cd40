"""The `why` command."""

from typing import Annotated

import typer

import spinrag
from spinrag.cli.output import Styled, show, show_json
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
    answer = spinrag.Collection(collection).why(url)
    if json:
        show_json(answer)
        return
    show(Styled(answer.url, "link"))
    label = f"{answer.state} ({answer.reason})" if answer.state and answer.reason else answer.state
    show(Styled(label or "unknown", "bold"), f": {answer.meaning}")
    for name, text in (("evidence", answer.detail), ("to change that", answer.remedy)):
        if text:
            show(Styled(f"  {name}: ", "dim"), text)
    if answer.relevance is not None:
        show(Styled("  relevance: ", "dim"), f"{answer.relevance:.2f}")
    if answer.chain:
        show()
    hidden = range(CHAIN_ENDS, len(answer.chain) - CHAIN_ENDS)
    for number, step in enumerate(answer.chain):
        if number not in hidden:
            show(Styled(f"{step.via:>10}  ", "dim"), step.url, f'  "{step.text}"' * bool(step.text))
            if step.note:
                show(Styled(f"{'':12}{step.note}", "dim"))
        elif number == hidden.start:
            show(Styled(f"{'':12}{count(len(hidden), 'more step')}; --json has them all", "dim"))
