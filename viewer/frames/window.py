"""A pygame window that shows frames, for `render_mode="human"`."""

from __future__ import annotations

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._base.errors import InputError


def import_pygame() -> Any:
    """Return the pygame module, or a message that says how to get it."""
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")  # its greeting would spoil --json
    try:
        import pygame
    except ImportError as error:
        raise InputError("A window needs pygame. Install fogstrike's `play` extra.") from error
    return pygame


def _open_display() -> Any:
    pygame = import_pygame()
    try:
        pygame.display.init()
    except pygame.error as error:
        raise InputError(f"Cannot open a window ({error}). Run this on a desktop.") from None
    return pygame.display


class Window:
    """Opens at the first frame, and shows at most `fps` frames a second (0 for no limit).

    `closed` turns true when the person closes it; later frames are then dropped.
    """

    def __init__(self, title: str = "fogstrike", fps: float = 10) -> None:
        self.title, self.fps = title, fps
        self.closed = False
        self._clock: Any = None

    def show(self, frame: NDArray[np.uint8]) -> None:
        """Show an (H, W, 3) frame."""
        if self.closed:
            return
        pygame = import_pygame()
        size = frame.shape[1], frame.shape[0]
        screen = pygame.display.get_surface()
        if screen is None or screen.get_size() != size:
            screen = _open_display().set_mode(size)
            pygame.display.set_caption(self.title)
        self._clock = self._clock or pygame.time.Clock()
        screen.blit(pygame.image.frombuffer(frame.tobytes(), size, "RGB"), (0, 0))
        pygame.display.flip()
        self._clock.tick(self.fps)
        if any(event.type == pygame.QUIT for event in pygame.event.get()):
            self.close()

    def close(self) -> None:
        """Close the window, if it is open."""
        if self._clock is not None:
            import_pygame().display.quit()
        self._clock, self.closed = None, True

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy opens a window of its own, so an env that holds one can be pickled."""
        return Window, (self.title, self.fps)
