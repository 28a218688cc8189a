"""Seeded faults, chosen without the engine, whose blind spots they would otherwise share."""
