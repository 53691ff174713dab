import gc

from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")

# Collect garbage less often, since a full collection traverses all the imported libraries.
gc.set_threshold(50_000)
