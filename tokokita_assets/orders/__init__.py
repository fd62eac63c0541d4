"""The rules: values, cities, row classes and summaries. No files, clock or Dagster."""

# Raise this when the same raw rows would give other clean or gold rows. Every day is then rebuilt.
RULES_VERSION = 1
