from spinrag.model.options import Options
from spinrag.strategy.base import Step, Strategy


class Forms(Strategy):
    name = "forms"

    @classmethod
    def is_wanted(cls, options: Options) -> bool:
        return options.forms

    def consider(self, step: Step) -> None:
        return
