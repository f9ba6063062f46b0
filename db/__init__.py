"""The store: tables, migrations and the files of a workspace."""
