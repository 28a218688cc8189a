"""Check selections against full runs, on seeded faults and on past commits."""
