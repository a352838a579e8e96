"""Which tokens may come next: those that the constraint allows and that finish no banned phrase.

Each of the two is exact alone. Together they can lead into a corner, as when "cat" is banned and a
choice of "cat" or "dog" has got to "ca". So where the constraint leaves few ways on, those are
searched before a token is taken.
"""

from typing import Final

import numpy as np

from tokenseam.constraints.matcher import Matcher
from tokenseam.generation.banned import BannedPhrases
from tokenseam.generation.sampling import Ids
from tokenseam.vocabulary import Vocabulary

# The search takes the way to be open where this many tokens fit, or after this many places.
WIDE: Final = 512
MOST_PLACES: Final = 128


class Rules:
    def __init__(
        self,
        vocabulary: Vocabulary,
        matcher: Matcher,
        logits_size: int,
        banned: BannedPhrases | None,
        hidden: bytes = b"",
    ) -> None:
        self.vocabulary = vocabulary
        self.matcher = matcher
        self.banned = banned
        self.ban_state = 0
        self.hidden = hidden  # what the next token may start with that the output will not show
        self._mask = np.zeros((logits_size + 31) // 32, np.int32)

    def allowed(self) -> Ids:
        return self._allowed(self.matcher, self.ban_state, self.hidden)

    def _allowed(self, matcher: Matcher, ban_state: int, hidden: bytes) -> Ids:
        matcher.fill_mask(self._mask)
        octets = self._mask.astype("<i4", copy=False).view(np.uint8)
        size = max(8 * len(octets), len(self.vocabulary))
        flags = np.unpackbits(octets, count=size, bitorder="little").view(np.bool_)
        if self.banned is not None:
            flags[self.banned.forbidden(ban_state, hidden)] = False
        return np.flatnonzero(flags)

    def advance(self, token: int) -> None:
        self.matcher.advance(token)
        if self.banned is not None:
            self.ban_state = self.banned.after(self.ban_state, self.hidden, token)
        self.hidden = b""

    def leads_on(self, token: int) -> bool:
        """False if every way to finish after an allowed token holds a banned phrase."""
        if self.banned is None:
            return True
        seen: set[bytes] = set()  # Tokenizations of one text need one visit.
        ways = [(self.matcher, self.ban_state, self.hidden, b"", token)]
        while ways:
            matcher, ban_state, hidden, text, token = ways.pop()
            text += self.vocabulary.token_bytes(token)
            if text in seen:
                continue
            seen.add(text)
            matcher = matcher.fork()
            matcher.advance(token)
            if matcher.is_complete or len(seen) > MOST_PLACES:
                return True
            ban_state = self.banned.after(ban_state, hidden, token)
            allowed = self._allowed(matcher, ban_state, b"")
            if len(allowed) >= WIDE:
                return True
            ways += [(matcher, ban_state, b"", text, other) for other in allowed.tolist()]
        return False
