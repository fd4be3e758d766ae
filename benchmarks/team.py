"""The drills that try to lose a verdict, at full size. The tests run the same ones small.

python -m benchmarks.team
"""

import sys

import pytest

if __name__ == "__main__":
    sys.exit(
        pytest.main(["tests", "-m", "drill", "--full-size", "-v", "-rP", "--show-capture=stdout"])
    )
