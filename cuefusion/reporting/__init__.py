"""An evaluation for people to read: its verdict, plain tables and the HTML report."""
