"""A pygame window that shows frames, for `render_mode="human"` and for play."""

from __future__ import annotations

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._base.errors import InputError


def import_pygame() -> Any:
    """The pygame module, or a message that says how to get it."""
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")  # its greeting would spoil --json
    try:
        import pygame
    except ImportError as error:
        raise InputError('a window needs pygame: pip install "fogstrike[play]"') from error
    return pygame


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
            try:
                pygame.display.init()
                screen = pygame.display.set_mode(size)
            except pygame.error as error:
                message = f"cannot open a window ({error}): run this on a desktop"
                raise InputError(message) from error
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
