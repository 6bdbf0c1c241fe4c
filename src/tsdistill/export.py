"""Models as source code for devices."""

__all__: list[str] = []
