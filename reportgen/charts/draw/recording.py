"""A figure's drawing, kept so that each file format need not place every tick and label again."""

from collections.abc import Callable
from copy import copy
from typing import Any

from matplotlib.artist import Artist
from matplotlib.backend_bases import GraphicsContextBase, RendererBase
from matplotlib.figure import Figure


def recorded(figure: Figure) -> Figure:
    """A figure with one artist, which repeats what `figure` asks of a vector format's renderer."""
    figure.set_dpi(72)  # as those formats do
    figure.draw(recorder := _Recorder())
    blank = Figure(figsize=tuple(figure.get_size_inches()), dpi=72, frameon=False)
    blank.add_artist(_Replay(recorder.steps))
    return blank


class _Recorder(RendererBase):
    def __init__(self) -> None:
        super().__init__()
        self.steps: list[Callable[[RendererBase], None]] = []

    def flipy(self) -> bool:
        return False

    def draw_path(self, gc: GraphicsContextBase, *args: Any, **kwargs: Any) -> None:
        self._keep(gc, lambda renderer, gc: renderer.draw_path(gc, *args, **kwargs))

    def draw_markers(self, gc: GraphicsContextBase, *args: Any, **kwargs: Any) -> None:
        self._keep(gc, lambda renderer, gc: renderer.draw_markers(gc, *args, **kwargs))

    def draw_path_collection(self, gc: GraphicsContextBase, *args: Any, **kwargs: Any) -> None:
        self._keep(gc, lambda renderer, gc: renderer.draw_path_collection(gc, *args, **kwargs))

    def draw_text(self, gc: GraphicsContextBase, x: float, y: float, *args: Any, **kwargs: Any) -> None:
        def write(renderer: RendererBase, gc: GraphicsContextBase) -> None:
            down = renderer.get_canvas_width_height()[1] - y
            renderer.draw_text(gc, x, down if renderer.flipy() else y, *args, **kwargs)

        self._keep(gc, write)

    def _keep(
        self, gc: GraphicsContextBase, draw: Callable[[RendererBase, GraphicsContextBase], None]
    ) -> None:
        kept = copy(gc)  # its artist may go on to change it

        def step(renderer: RendererBase) -> None:
            own = renderer.new_gc()
            own.copy_properties(kept)
            draw(renderer, own)

        self.steps.append(step)


class _Replay(Artist):
    def __init__(self, steps: list[Callable[[RendererBase], None]]) -> None:
        super().__init__()
        self._steps = steps

    def draw(self, renderer: RendererBase) -> None:
        for step in self._steps:
            step(renderer)
