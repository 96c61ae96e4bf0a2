"""The four contracts that plugins implement."""
