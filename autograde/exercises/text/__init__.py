"""Chapter 5: text."""

from autograde.exercises.text import buckets, padding, pairs, repair, vocabulary

EXERCISES = [
    pairs.PARSE_PAIRS,
    vocabulary.BUILD_VOCAB,
    vocabulary.ENCODE_SENTENCE,
    padding.PAD_BATCH,
    repair.MENDED_VALID_BATCH,
    pairs.SPLIT_PAIRS,
    buckets.BUCKET_BATCHES,
]
