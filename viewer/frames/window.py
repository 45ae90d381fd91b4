"""A pygame window that shows frames, for `render_mode="human"` and for play."""

from __future__ import annotations

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._base.errors import InputError

LARGEST = (1400, 1000)


def import_pygame() -> Any:
    """The pygame module, or a message that says how to get it."""
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")  # its greeting would spoil --json
    try:
        import pygame
    except ImportError as error:
        raise InputError("A window needs pygame. Install fogstrike's `play` extra.") from error
    return pygame


def fitting_size() -> tuple[int, int]:
    """The largest window, in pixels, that sits well on this desktop."""
    display = _open_display()
    # With no desktop, SDL falls back on a driver that shows nothing, and play would wait for ever.
    if display.get_driver() in ("offscreen", "dummy") and not os.environ.get("SDL_VIDEODRIVER"):
        display.quit()
        raise InputError("There is no screen to open a window on. Run this on a desktop.")
    width, height = display.get_desktop_sizes()[0]
    return min(int(0.95 * width), LARGEST[0]), min(int(0.85 * height), LARGEST[1])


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

    def show(self, frame: NDArray[np.uint8]) -> list[Any]:
        """Show an (H, W, 3) frame, and return the pygame events since the last one."""
        if self.closed:
            return []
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
        events = list(pygame.event.get())
        if any(event.type == pygame.QUIT for event in events):
            self.close()
        return events

    def close(self) -> None:
        """Close the window, if it is open."""
        if self._clock is not None:
            import_pygame().display.quit()
        self._clock, self.closed = None, True

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy opens a window of its own, so an env that holds one can be pickled."""
        return Window, (self.title, self.fps)
