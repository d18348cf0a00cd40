from spinrag.model.options import Options
from spinrag.strategy.base import Step, Strategy


class Focus(Strategy):
    name = "focus"

    @classmethod
    def is_wanted(cls, options: Options) -> bool:
        return options.has_topic

    def consider(self, step: Step) -> None:
        return
