"""300 tests, for trying timebox on. The one whose number is in the variable BROKEN fails."""

import os
import unittest

BROKEN = int(os.environ.get("BROKEN", "-1"))


class Sums(unittest.TestCase):
    pass


def add_test(number: int) -> None:
    def test(self: Sums) -> None:
        self.assertEqual(number + (number == BROKEN), number)

    setattr(Sums, f"test_{number:03}", test)


for each in range(300):
    add_test(each)
