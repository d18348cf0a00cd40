def mirror() -> None:
    raise NotImplementedError
