"""Solvers run side by side on a table, to show how they behave. No fit depends on this."""
