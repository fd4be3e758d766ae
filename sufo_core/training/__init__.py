"""Fine-tuning. The only package that imports torch or transformers."""

import os

# Threads that spin while they wait make training crawl as soon as another program is busy.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
