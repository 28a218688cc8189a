"""The tracer: what each test runs, opens, imports and starts."""
