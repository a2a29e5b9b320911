"""All run logic, as plain asyncio against a Context. No I/O, clock or randomness."""
